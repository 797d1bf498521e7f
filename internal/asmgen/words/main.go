// Command words generates the amd64 kernel of internal/words.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

//go:generate go run . -out ../../words/asm_amd64.s -stubs ../../words/asm_amd64.go -pkg words

const (
	vectorBytes = 32
	maskBytes   = 8
)

func main() {
	build.ConstraintExpr("!purego")
	classify()
	build.Generate()
}

func classify() {
	emit.Function("classifyAVX2", build.NOSPLIT, "func(text *byte, masks *uint64, blocks int)",
		"classifyAVX2 is classifyGo, for at least one block.")
	text := emit.Load("text")
	masks := emit.Load("masks")
	blocks := emit.Load("blocks")
	letters := newByteRange('a', 'z')
	digits := newByteRange('0', '9')
	caseBit := broadcast('a' - 'A')
	underscore := broadcast('_')
	dot := broadcast('.')
	colon := broadcast(':')

	build.Label("block")
	for half := range 2 {
		bytes := build.YMM()
		build.VMOVDQU(emit.At(text, half*vectorBytes), bytes)
		lower := build.YMM()
		build.VPOR(caseBit, bytes, lower)
		word := letters.holds(lower)
		build.VPOR(digits.holds(bytes), word, word)
		build.VPOR(equal(bytes, underscore), word, word)
		for field, class := range []reg.VecVirtual{word, equal(bytes, dot), equal(bytes, colon)} {
			bits := build.GP32()
			build.VPMOVMSKB(class, bits)
			build.MOVL(bits, emit.At(masks, field*maskBytes+half*maskBytes/2))
		}
	}
	build.ADDQ(operand.U8(2*vectorBytes), text)
	build.ADDQ(operand.U8(3*maskBytes), masks)
	build.DECQ(blocks)
	emit.Jump(build.JNZ, "block")
	build.VZEROUPPER()
	build.RET()
}

// byteRange tests for a range with one signed comparison, after a shift that makes
// the range's first byte the lowest.
type byteRange struct{ shift, limit reg.VecVirtual }

func newByteRange(first, last byte) byteRange {
	return byteRange{shift: broadcast(0x80 - first), limit: broadcast(0x80 + last - first + 1)}
}

func (r byteRange) holds(bytes reg.VecVirtual) reg.VecVirtual {
	result := build.YMM()
	build.VPADDB(r.shift, bytes, result)
	build.VPCMPGTB(result, r.limit, result)
	return result
}

func equal(a, b reg.VecVirtual) reg.VecVirtual {
	result := build.YMM()
	build.VPCMPEQB(a, b, result)
	return result
}

func broadcast(c byte) reg.VecVirtual {
	vector := build.YMM()
	build.VMOVQ(emit.Copy(operand.U32(c)), vector.AsX())
	build.VPBROADCASTB(vector.AsX(), vector)
	return vector
}
