package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type blockedData struct{ factor, sixBits, ones operand.Mem }

func newBlockedData() blockedData {
	return blockedData{words("lineFactor", 0xff51afd7ed558ccd), words("sixBits", 0x3f3f3f3f3f3f3f3f), vector("ones", 1)}
}

// place is placeInLine for the word in RDX. It gives the choices as two vectors.
func (d blockedData) place(size operand.Op) (line reg.Register, bits [2]reg.VecVirtual) {
	line, choices := build.GP64(), build.GP64()
	build.MULXQ(d.factor, reg.RDX, choices)
	build.MULXQ(size, line, line)
	build.ANDQ(operand.I8(-64), line)
	build.XORQ(reg.RDX, choices)
	build.ANDQ(d.sixBits, choices)
	low, high := build.YMM(), build.YMM()
	build.VMOVQ(choices, low.AsX())
	build.VPSRLQ(operand.U8(32), low.AsX(), high.AsX())
	build.VPMOVZXBQ(low.AsX(), low)
	build.VPMOVZXBQ(high.AsX(), high)
	return line, [2]reg.VecVirtual{low, high}
}

func (d blockedData) probe() {
	function("probeBlockedAVX2", "func(body *byte, size int, salted uint64) (passes bool)",
		"probeBlockedAVX2 is probeBlockedGo. The size is a multiple of 64, and not 0.")
	build.Load(build.Param("salted"), reg.RDX)
	body := load("body")
	line, bits := d.place(address("size"))
	for half, bit := range bits {
		found := build.YMM()
		build.VMOVDQU(operand.Mem{Base: body, Index: line, Scale: 1, Disp: 32 * half}, found)
		build.VPSRLVQ(bit, found, bit)
	}
	build.VPAND(bits[0], bits[1], bits[0])
	build.VPTEST(d.ones, bits[0])
	build.SETCS(resultAddress("passes"))
	build.VZEROUPPER()
	build.RET()
}

func (d blockedData) fill() {
	function("fillBlockedAVX2", "func(body *byte, size int, mixedSalt uint64, hashes *uint64, count int)",
		"fillBlockedAVX2 is fillBlockedGo. The count is not 0.")
	body, size, salt, hashes, count := load("body"), load("size"), load("mixedSalt"), load("hashes"), load("count")
	ones := build.YMM()
	build.VMOVDQU(d.ones, ones)

	build.Label("key")
	build.MOVQ(operand.Mem{Base: hashes}, reg.RDX)
	build.XORQ(salt, reg.RDX)
	line, bits := d.place(size)
	at := func(half int) operand.Mem { return operand.Mem{Base: body, Index: line, Scale: 1, Disp: 32 * half} }
	for half, bit := range bits {
		build.VPSLLVQ(bit, ones, bit)
		build.VPOR(at(half), bit, bit)
	}
	for half, bit := range bits {
		build.VMOVDQU(bit, at(half))
	}
	build.ADDQ(operand.U8(8), hashes)
	build.DECQ(count)
	jump(build.JNZ, "key")
	build.VZEROUPPER()
	build.RET()
}
