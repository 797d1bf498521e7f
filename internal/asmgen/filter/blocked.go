package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

// blockedData is the read-only data of the blocked filter's kernels. A line is two
// vectors, each of four words.
type blockedData struct{ factor, sixBits, spread, ones operand.Mem }

func newBlockedData() blockedData {
	var spread [8]uint64 // a shuffle that puts byte i alone in word i
	for i := range spread {
		spread[i] = 0x8080808080808000 | uint64(i)
	}
	return blockedData{
		factor:  words("lineFactor", 0xff51afd7ed558ccd),
		sixBits: vector("sixBits", 0x3f3f3f3f3f3f3f3f),
		spread:  words("spread", spread[:]...),
		ones:    vector("ones", 1),
	}
}

// place emits placeInLine for the word in RDX. It gives the line's offset, and the
// key's bit in each of its words, as two vectors.
func (d blockedData) place(size operand.Op) (line reg.Register, bits [2]reg.VecVirtual) {
	line = build.GP64()
	choices := build.GP64()
	build.MULXQ(d.factor, reg.RDX, choices)
	build.MULXQ(size, line, line)
	build.ANDQ(operand.I8(-64), line)
	build.XORQ(reg.RDX, choices)

	// Give each of the eight choices a word of its own.
	low := build.YMM()
	high := build.YMM()
	build.VMOVQ(choices, low.AsX())
	build.VPBROADCASTQ(low.AsX(), low)
	build.VPAND(d.sixBits, low, low)
	build.VPSHUFB(d.spread.Offset(32), low, high)
	build.VPSHUFB(d.spread, low, low)
	return line, [2]reg.VecVirtual{low, high}
}

func (d blockedData) probe() {
	emit.Function("probeBlockedAVX2", build.NOSPLIT, "func(body *byte, size int, salted uint64) (passes bool)",
		"probeBlockedAVX2 is probeBlockedGo. The size is a multiple of 64, and not 0.")
	build.Load(build.Param("salted"), reg.RDX)
	d.answer(emit.Load("body"), emit.Param("size"))
}

// probeKey emits a probe that hashes the key too. Arguments reach assembly through
// the stack, so the filter's come by one pointer.
func (d blockedData) probeKey() {
	emit.Function("probeBlockedKeyAVX2", build.NOSPLIT,
		"func(f *struct{ body []byte; mixedSalt uint64 }, key *byte, keySize int) (passes bool)",
		"probeBlockedKeyAVX2 is probeBlockedAVX2 of Hash(key) XORed with mixedSalt.")
	xxh := loadXXH64()
	emitLoops := xxh.sum(reg.RDX, emit.Load("key"), emit.Load("keySize"))
	f := build.Dereference(build.Param("f"))
	build.XORQ(emit.Address(f.Field("mixedSalt")), reg.RDX)
	d.answer(build.Load(f.Field("body").Base(), build.GP64()), emit.Address(f.Field("body").Len()))
	emitLoops()
}

// answer ends a probe of the word in RDX.
func (d blockedData) answer(body reg.Register, size operand.Op) {
	line, bits := d.place(size)
	for half, bit := range bits {
		found := build.YMM()
		build.VMOVDQU(operand.Mem{Base: body, Index: line, Scale: 1, Disp: 32 * half}, found)
		build.VPSRLVQ(bit, found, bit)
	}

	// Each word now has the key's bit as its lowest. All eight must be set.
	build.VPAND(bits[0], bits[1], bits[0])
	build.VPTEST(d.ones, bits[0])
	build.SETCS(emit.Result("passes"))
	build.VZEROUPPER()
	build.RET()
}

func (d blockedData) fill() {
	emit.Function("fillBlockedAVX2", build.NOSPLIT, "func(body *byte, size int, mixedSalt uint64, hashes *uint64, count int)",
		"fillBlockedAVX2 is fillBlockedGo. The count is not 0.")
	body := emit.Load("body")
	size := emit.Load("size")
	salt := emit.Load("mixedSalt")
	hashes := emit.Load("hashes")
	count := emit.Load("count")
	ones := build.YMM()
	build.VMOVDQU(d.ones, ones)

	build.Label("key")
	build.MOVQ(emit.At(hashes, 0), reg.RDX)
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
	emit.Jump(build.JNZ, "key")
	build.VZEROUPPER()
	build.RET()
}
