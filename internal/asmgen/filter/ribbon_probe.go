package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

// probe emits the probe of a ribbon. It keeps the probe word in RDX throughout.
func (d ribbonData) probe() {
	emit.Function("probeRibbonAVX2", build.NOSPLIT, "func(body *byte, size int, columns, x uint64) (passes, decided bool)",
		"probeRibbonAVX2 is probeRibbonGo for a body that holds its header. It decides",
		"nothing that lies in the last layer, near the body's end or beyond it.")
	body := emit.Load("body")
	build.Load(build.Param("x"), reg.RDX)
	layers := build.GP64()
	codes := build.GP64()
	start := build.GP64()
	build.MOVBQZX(emit.At(body, layersOffset), layers)
	at := build.GP64()
	base := build.GP64()
	build.MOVL(operand.U32(ribbonHeaderBytes), at.As32())
	build.XORL(base.As32(), base.As32())
	build.LEAQ(emit.Indexed(at, layers, 4), codes)
	build.CMPQ(codes, emit.Param("size"))
	emit.Jump(build.JHI, "undecided")

	// As in locate: at is the offset of the layer's span, and base its first slot.
	build.Label("layer")
	build.CMPQ(at, codes)
	emit.Jump(build.JCC, "undecided")
	span := build.GP64()
	build.MOVL(emit.Indexed(body, at, 1), span.As32())
	build.SHLQ(operand.U8(4), span)
	build.MULXQ(span, start, start)
	build.ADDQ(base, start)
	build.ANDQ(operand.I8(-bucketSlots), span)
	build.ADDQ(span, base)
	build.CMPQ(start, base)
	emit.Jump(build.JCC, "bumped")
	d.checkCut(body, codes, start)

	groups, width := groupsOf(body, start)
	d.satisfies(groups, width, start)

	build.Label("bumped")
	d.remix()
	build.ADDQ(operand.U8(4), at)
	emit.Jump(build.JMP, "layer")

	build.Label("undecided")
	build.MOVB(operand.U8(0), emit.Result("passes"))
	build.MOVB(operand.U8(0), emit.Result("decided"))
	build.RET()
}

// checkCut jumps to "bumped" if start lies below its bucket's cut.
func (d ribbonData) checkCut(body, codes, start reg.Register) {
	code := build.GP64()
	t := build.GP64()
	build.MOVQ(start, code)
	build.SHRQ(operand.U8(9), code)
	build.ADDQ(codes, code)
	build.CMPQ(code, emit.Param("size"))
	emit.Jump(build.JCC, "undecided")
	build.MOVBLZX(emit.Indexed(body, code, 1), code.As32())

	// The bucket's code is at bit bucket%4*2 of that byte, and chooses a byte of cuts.
	build.RORXQ(operand.U8(6), start, t)
	build.ANDL(operand.U8(6), t.As32())
	build.SHRXL(t.As32(), code.As32(), code.As32())
	build.Comment("A 32-bit shift ignores the other buckets' codes.")
	build.SHLL(operand.U8(3), code.As32())
	build.SHRXL(code.As32(), d.cuts, code.As32())

	build.MOVQ(start, t)
	build.ANDL(operand.U8(bucketSlots-1), t.As32())
	build.CMPB(t.As8(), code.As8())
	emit.Jump(build.JCS, "bumped")
}

// remix emits filter.Mix of RDX, which gives a bumped key its word for the next layer.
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
	groups = build.GP64()
	width = emit.Load("columns")
	group := build.GP64()
	t := build.GP64()
	build.MOVQ(start, group)
	build.SHRQ(operand.U8(6), group)
	build.MOVQ(group, groups)
	build.IMULQ(width, groups)

	// A narrow group is a column short, and so is each narrow one before it.
	build.MOVL(emit.At(body, narrowOffset), t.As32())
	build.CMPQ(group, t)
	build.CMOVQCS(group, t)
	build.SBBQ(operand.U8(0), width)
	build.SUBQ(t, groups)

	build.MOVL(emit.At(body, groupsOffset), t.As32())
	build.LEAQ(emit.Indexed(t, groups, 8), groups)
	build.LEAQ(operand.Mem{Base: width, Index: width, Scale: 1, Disp: 8}, t)
	build.LEAQ(emit.Indexed(groups, t, 8), t)
	build.CMPQ(t, emit.Param("size"))
	emit.Jump(build.JHI, "undecided")
	build.ADDQ(body, groups)
	return groups, width
}

// satisfies checks the equation of the word in RDX, eight columns at a time, and
// returns from the function. Shifts take the slot modulo 64.
func (d ribbonData) satisfies(groups, width, slot reg.Register) {
	coefficients := build.GP64()
	want := build.GP64()
	part := build.GP64()
	d.rowOf(coefficients, want)

	// low has the coefficients that fall in the first group, and high those in the second.
	low := build.YMM()
	high := build.YMM()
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
	sums := [2]reg.VecVirtual{build.YMM(), build.YMM()}
	t := build.YMM()
	for i, sum := range sums {
		build.VPAND(emit.At(groups, 32*i), low, sum)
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

	// Compare the eight parities with the fingerprint, as far as there are columns.
	wrong := build.GP64()
	build.VMOVMSKPS(sum, wrong.As32())
	build.XORQ(want, wrong)
	build.MOVBQZX(wrong.As8(), wrong)
	build.BZHIQ(left, wrong, wrong)
	emit.Jump(build.JNZ, "done")
	build.ADDQ(operand.U8(64), groups)
	build.SHRQ(operand.U8(8), want)
	build.SUBQ(operand.U8(8), left)
	emit.Jump(build.JGT, "columns")

	build.Label("done")
	build.TESTQ(wrong, wrong)
	passes := build.GP8()
	build.SETEQ(passes)
	build.Store(passes, build.Return("passes"))
	build.MOVB(operand.U8(1), emit.Result("decided"))
	build.VZEROUPPER()
	build.RET()
}
