package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type blockedData struct{ factor, sixBits, spread, ones operand.Mem }

func newBlockedData() blockedData {
	var spread [8]uint64 // a shuffle that puts byte i alone in word i
	for i := range spread {
		spread[i] = 0x8080808080808000 | uint64(i)
	}
	return blockedData{
		words("lineFactor", 0xff51afd7ed558ccd), vector("sixBits", 0x3f3f3f3f3f3f3f3f),
		words("spread", spread[:]...), vector("ones", 1),
	}
}

// place is placeInLine for the word in RDX. It gives the choices as two vectors.
func (d blockedData) place(size operand.Op) (line reg.Register, bits [2]reg.VecVirtual) {
	line, choices := build.GP64(), build.GP64()
	build.MULXQ(d.factor, reg.RDX, choices)
	build.MULXQ(size, line, line)
	build.ANDQ(operand.I8(-64), line)
	build.XORQ(reg.RDX, choices)
	low, high := build.YMM(), build.YMM()
	build.VMOVQ(choices, low.AsX())
	build.VPBROADCASTQ(low.AsX(), low)
	build.VPAND(d.sixBits, low, low)
	build.VPSHUFB(d.spread.Offset(32), low, high)
	build.VPSHUFB(d.spread, low, low)
	return line, [2]reg.VecVirtual{low, high}
}

func (d blockedData) probe() {
	function("probeBlockedAVX2", "func(body *byte, size int, salted uint64) (passes bool)",
		"probeBlockedAVX2 is probeBlockedGo. The size is a multiple of 64, and not 0.")
	build.Load(build.Param("salted"), reg.RDX)
	d.answer(load("body"), address("size"))
}

// Arguments reach assembly through the stack, so the filter's come by one pointer.
func (d blockedData) probeKey() {
	function("probeBlockedKeyAVX2", "func(f *struct{ body []byte; mixedSalt uint64 }, key *byte, keySize int) (passes bool)",
		"probeBlockedKeyAVX2 is probeBlockedAVX2 of Hash(key) XORed with mixedSalt.")
	rest := loadXXH64().sum(reg.RDX, load("key"), load("keySize"))
	f := build.Dereference(build.Param("f"))
	build.XORQ(resolve(f.Field("mixedSalt")), reg.RDX)
	d.answer(build.Load(f.Field("body").Base(), build.GP64()), resolve(f.Field("body").Len()))
	rest()
}

// answer ends a probe of the word in RDX.
func (d blockedData) answer(body reg.Register, size operand.Op) {
	line, bits := d.place(size)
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
