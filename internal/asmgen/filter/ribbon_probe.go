package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// probe keeps the probe word in RDX throughout.
func (d ribbonData) probe() {
	function("probeRibbonAVX2", "func(body *byte, size int, columns, x uint64) (passes, decided bool)",
		"probeRibbonAVX2 is probeRibbonGo for a body that holds its header. It decides",
		"nothing that lies in the last layer, near the body's end or beyond it.")
	body := load("body")
	build.Load(build.Param("x"), reg.RDX)
	layers, codes, start := build.GP64(), build.GP64(), build.GP64()
	build.MOVBQZX(operand.Mem{Base: body, Disp: layersOffset}, layers)
	at, base := build.GP64(), build.GP64()
	build.MOVL(operand.U32(ribbonHeaderBytes), at.As32())
	build.XORL(base.As32(), base.As32())
	build.LEAQ(operand.Mem{Base: at, Index: layers, Scale: 4}, codes)
	build.CMPQ(codes, address("size"))
	jump(build.JHI, "undecided")

	build.Label("layer")
	build.CMPQ(at, codes)
	jump(build.JCC, "undecided")
	span := build.GP64()
	build.MOVL(operand.Mem{Base: body, Index: at, Scale: 1}, span.As32())
	build.SHLQ(operand.U8(4), span)
	build.MULXQ(span, start, start)
	build.ADDQ(base, start)
	build.ANDQ(operand.I8(-bucketSlots), span)
	build.ADDQ(span, base)
	build.CMPQ(start, base)
	jump(build.JCC, "bumped")
	d.checkCut(body, codes, start)

	groups, width := groupsOf(body, start)
	d.satisfies(groups, width, start)

	build.Label("bumped")
	d.remix()
	build.ADDQ(operand.U8(4), at)
	jump(build.JMP, "layer")

	build.Label("undecided")
	build.MOVB(operand.U8(0), resultAddress("passes"))
	build.MOVB(operand.U8(0), resultAddress("decided"))
	build.RET()
}

func (d ribbonData) checkCut(body, codes, start reg.Register) {
	code, t := build.GP64(), build.GP64()
	build.MOVQ(start, code)
	build.SHRQ(operand.U8(9), code)
	build.ADDQ(codes, code)
	build.CMPQ(code, address("size"))
	jump(build.JCC, "undecided")
	build.MOVBLZX(operand.Mem{Base: body, Index: code, Scale: 1}, code.As32())
	build.RORXQ(operand.U8(6), start, t)
	build.ANDL(operand.U8(6), t.As32())
	build.SHRXL(t.As32(), code.As32(), code.As32())
	build.Comment("A 32-bit shift ignores the other buckets' codes.")
	build.SHLL(operand.U8(3), code.As32())
	build.SHRXL(code.As32(), d.cuts, code.As32())
	build.MOVQ(start, t)
	build.ANDL(operand.U8(bucketSlots-1), t.As32())
	build.CMPB(t.As8(), code.As8())
	jump(build.JCS, "bumped")
}

// remix is Mix.
func (d ribbonData) remix() {
	build.ADDQ(d.mix, reg.RDX)
	for round, shift := range []uint8{30, 27, 31} {
		if round > 0 {
			build.IMULQ(d.mix.Offset(8*round), reg.RDX)
		}
		t := build.GP64()
		build.MOVQ(reg.RDX, t)
		build.SHRQ(operand.U8(shift), t)
		build.XORQ(t, reg.RDX)
	}
}

// groupsOf gives the address and width of start's group. Columns are read
// eight at a time, so it wants 64 bytes to spare after the next group.
func groupsOf(body, start reg.Register) (groups, width reg.Register) {
	groups, width = build.GP64(), load("columns")
	group, t := build.GP64(), build.GP64()
	build.MOVQ(start, group)
	build.SHRQ(operand.U8(6), group)
	build.MOVQ(group, groups)
	build.IMULQ(width, groups)
	build.MOVL(operand.Mem{Base: body, Disp: narrowOffset}, t.As32())
	build.CMPQ(group, t)
	build.CMOVQCS(group, t)
	build.SBBQ(operand.U8(0), width)
	build.SUBQ(t, groups)
	build.MOVL(operand.Mem{Base: body, Disp: groupsOffset}, t.As32())
	build.LEAQ(operand.Mem{Base: t, Index: groups, Scale: 8}, groups)
	build.LEAQ(operand.Mem{Base: width, Index: width, Scale: 1, Disp: 8}, t)
	build.LEAQ(operand.Mem{Base: groups, Index: t, Scale: 8}, t)
	build.CMPQ(t, address("size"))
	jump(build.JHI, "undecided")
	build.ADDQ(body, groups)
	return groups, width
}

// satisfies returns from the function. Shifts take the slot modulo 64.
func (d ribbonData) satisfies(groups, width, slot reg.Register) {
	coefficients, want, part := build.GP64(), build.GP64(), build.GP64()
	d.rowOf(coefficients, want)
	low, high := build.YMM(), build.YMM()
	build.SHLXQ(slot, coefficients, part)
	build.VMOVQ(part, low.AsX())
	build.VPBROADCASTQ(low.AsX(), low)
	build.NOTQ(slot)
	build.SHRQ(operand.U8(1), coefficients)
	build.SHRXQ(slot, coefficients, part)
	build.VMOVQ(part, high.AsX())
	build.VPBROADCASTQ(high.AsX(), high)
	left := build.GP64()
	build.MOVQ(width, left)

	build.Label("columns")
	sums, t := [2]reg.VecVirtual{build.YMM(), build.YMM()}, build.YMM()
	for i, sum := range sums {
		build.VPAND(operand.Mem{Base: groups, Disp: 32 * i}, low, sum)
		build.VPAND(operand.Mem{Base: groups, Index: width, Scale: 8, Disp: 32 * i}, high, t)
		build.VPXOR(t, sum, sum)
	}
	build.Comment("Fold the eight words to halves, in order, and each half's parity to its top bit.")
	sum := sums[0]
	build.VSHUFPS(operand.U8(0x88), sums[1], sum, t)
	build.VSHUFPS(operand.U8(0xdd), sums[1], sum, sum)
	build.VPXOR(t, sum, sum)
	build.VPERMQ(operand.U8(0xd8), sum, sum)
	for shift := 16; shift > 0; shift /= 2 {
		build.VPSLLD(operand.U8(shift), sum, t)
		build.VPXOR(t, sum, sum)
	}
	wrong := build.GP64()
	build.VMOVMSKPS(sum, wrong.As32())
	build.XORQ(want, wrong)
	build.MOVBQZX(wrong.As8(), wrong)
	build.BZHIQ(left, wrong, wrong)
	jump(build.JNZ, "done")
	build.ADDQ(operand.U8(64), groups)
	build.SHRQ(operand.U8(8), want)
	build.SUBQ(operand.U8(8), left)
	jump(build.JGT, "columns")

	build.Label("done")
	build.TESTQ(wrong, wrong)
	passes := build.GP8()
	build.SETEQ(passes)
	build.Store(passes, build.Return("passes"))
	build.MOVB(operand.U8(1), resultAddress("decided"))
	build.VZEROUPPER()
	build.RET()
}
