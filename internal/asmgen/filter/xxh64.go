package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

// xxh64 emits XXH64 with seed 0 in line, for a kernel that takes a key.
type xxh64 struct{ primes [5]reg.Register }

// loadXXH64 emits the loading of the five primes into registers.
func loadXXH64() xxh64 {
	var x xxh64
	for i, prime := range [...]uint64{0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f, 0x165667b19e3779f9, 0x85ebca77c2b2ae63, 0x27d4eb2f165667c5} {
		x.primes[i] = emit.Copy(operand.U64(prime))
	}
	return x
}

// prime counts from 1, as the specification does.
func (x xxh64) prime(n int) reg.Register { return x.primes[n-1] }

// sum hashes the size bytes at p into h, and spoils p and size. Call emitLoops after
// the function's RET, so that a short key of whole words need not jump over them.
func (x xxh64) sum(h, p, size reg.Register) (emitLoops func()) {
	build.MOVQ(x.prime(5), h)
	build.CMPQ(size, operand.I8(32))
	emit.Jump(build.JAE, "stripes")

	// Under 32 bytes are left, so the bits of size say which steps they need.
	build.Label("words")
	build.ADDQ(size, h)
	build.TESTQ(operand.I32(16), size)
	emit.Jump(build.JZ, "word")
	x.word(h, emit.At(p, 0))
	x.word(h, emit.At(p, 8))
	build.ADDQ(operand.I8(16), p)
	build.Label("word")
	build.TESTQ(operand.I32(8), size)
	emit.Jump(build.JZ, "afterWords")
	x.word(h, emit.At(p, 0))
	build.ADDQ(operand.I8(8), p)
	build.Label("afterWords")
	build.TESTQ(operand.I32(7), size)
	emit.Jump(build.JNZ, "tail")

	build.Label("avalanche")
	xorShift(h, 33)
	build.IMULQ(x.prime(2), h)
	xorShift(h, 29)
	build.IMULQ(x.prime(3), h)
	xorShift(h, 32)

	return func() {
		build.Label("stripes")
		x.stripes(h, p, size)
		emit.Jump(build.JMP, "words")
		build.Label("tail")
		x.tail(h, p, size)
	}
}

// stripes consumes all whole runs of 32 bytes, of which there is at least one.
func (x xxh64) stripes(h, p, size reg.Register) {
	lanes := [4]reg.Register{build.GP64(), build.GP64(), build.GP64(), build.GP64()}
	build.MOVQ(x.prime(1), lanes[0])
	build.MOVQ(x.prime(2), lanes[1])
	build.XORQ(lanes[2], lanes[2])
	build.MOVQ(lanes[0], lanes[3])
	build.ADDQ(lanes[1], lanes[0])
	build.NEGQ(lanes[3])

	last := h // the last stripe's address; h is free until the lanes merge
	t := build.GP64()
	build.LEAQ(operand.Mem{Base: p, Index: size, Scale: 1, Disp: -32}, last)
	build.Label("stripe")
	for i, lane := range lanes {
		build.MOVQ(emit.At(p, 8*i), t)
		build.IMULQ(x.prime(2), t)
		build.ADDQ(t, lane)
		x.rotateAndMultiply(lane, 31, 1)
	}
	build.ADDQ(operand.I8(32), p)
	build.CMPQ(p, last)
	emit.Jump(build.JLS, "stripe")

	build.RORXQ(operand.U8(64-1), lanes[0], h)
	for i, by := range []uint8{7, 12, 18} {
		build.RORXQ(operand.U8(64-by), lanes[i+1], t)
		build.ADDQ(t, h)
	}
	for _, lane := range lanes {
		x.round(h, lane)
		build.IMULQ(x.prime(1), h)
		build.ADDQ(x.prime(4), h)
	}
}

// word consumes eight bytes.
func (x xxh64) word(h reg.Register, at operand.Mem) {
	word := build.GP64()
	build.MOVQ(at, word)
	x.round(h, word)
	x.rotateAndMultiply(h, 27, 1)
	build.ADDQ(x.prime(4), h)
}

// tail consumes the last 1 to 7 bytes.
func (x xxh64) tail(h, p, size reg.Register) {
	t := build.GP64()
	build.TESTQ(operand.I32(4), size)
	emit.Jump(build.JZ, "bytes")
	build.MOVL(emit.At(p, 0), t.As32())
	build.IMULQ(x.prime(1), t)
	build.XORQ(t, h)
	x.rotateAndMultiply(h, 23, 2)
	build.ADDQ(x.prime(3), h)
	build.ADDQ(operand.I8(4), p)
	build.Label("bytes")
	build.ANDQ(operand.I8(3), size)
	emit.Jump(build.JZ, "avalanche")
	build.Label("byte")
	build.MOVBQZX(emit.At(p, 0), t)
	build.IMULQ(x.prime(5), t)
	build.XORQ(t, h)
	x.rotateAndMultiply(h, 11, 1)
	build.INCQ(p)
	build.DECQ(size)
	emit.Jump(build.JNZ, "byte")
	emit.Jump(build.JMP, "avalanche")
}

// round XORs a scrambled word into h, and spoils the word.
func (x xxh64) round(h, word reg.Register) {
	build.IMULQ(x.prime(2), word)
	x.rotateAndMultiply(word, 31, 1)
	build.XORQ(word, h)
}

func (x xxh64) rotateAndMultiply(r reg.Register, by uint8, prime int) {
	build.ROLQ(operand.U8(by), r)
	build.IMULQ(x.prime(prime), r)
}

func xorShift(h reg.Register, by uint8) {
	t := build.GP64()
	build.MOVQ(h, t)
	build.SHRQ(operand.U8(by), t)
	build.XORQ(t, h)
}
