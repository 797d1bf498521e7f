// Command slab generates the amd64 kernels of internal/candidates/slab.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

//go:generate go run . -out ../../candidates/slab/asm_amd64.s -stubs ../../candidates/slab/asm_amd64.go -pkg slab

// step is filter.Step. The slab tests compare the kernels with the filters.
const step = 0xd1342543de82ef95

func main() {
	build.ConstraintExpr("!purego")
	andRows("andShortRowsAVX2", "9 to 31", 2, 16, build.XMM)
	andRows("andLongRowsAVX2", "32 to 128", 4, 32, build.YMM)
	prefetchRows()
	transpose()
	build.Generate()
}

func load(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// walk holds the state that visits a key's rows.
type walk struct{ bits, stride, x, step reg.Register }

func newWalk(strideParam string) walk {
	w := walk{load("bits"), load(strideParam), load("x"), build.GP64()}
	build.MOVQ(operand.U64(step), w.step)
	return w
}

// next leaves the next row's offset, in the stride's unit, in RDX.
func (w walk) next() {
	build.MOVQ(w.x, reg.RAX)
	build.MULQ(w.bits)
	build.IMULQ(w.stride, reg.RDX)
	build.IMULQ(w.step, w.x)
	build.INCQ(w.x)
}

func andRows(name, sizes string, vectors, vectorBytes int, newVector func() reg.VecVirtual) {
	build.TEXT(name, build.NOSPLIT, "func(rows *byte, bits, strideBytes, x uint64, eager, hashes int, live, matches *uint64) bool")
	build.Doc(name + " is andGeneric for rows of " + sizes + " bytes.")
	build.Pragma("noescape")
	rows, w := load("rows"), newWalk("strideBytes")

	build.Comment("Vectors overlap at the row's end, so as to touch no cache line beyond it.")
	last, zero := build.GP64(), build.GP64()
	build.XORQ(zero, zero)
	build.MOVQ(w.stride, last)
	build.SUBQ(operand.U8(vectorBytes), last)
	build.CMOVQLT(zero, last)
	offsets, sums := make([]reg.Register, vectors), make([]reg.VecVirtual, vectors)
	live := load("live")
	for i := range vectors {
		offsets[i], sums[i] = build.GP64(), newVector()
		build.MOVQ(operand.U32(i*vectorBytes), offsets[i])
		build.CMPQ(offsets[i], last)
		build.CMOVQGT(last, offsets[i])
		build.VMOVDQU(operand.Mem{Base: live, Index: offsets[i], Scale: 1}, sums[i])
	}

	count, left := load("eager"), load("hashes")
	build.Label("batch")
	build.SUBQ(count, left)
	build.Label("row")
	w.next()
	build.ADDQ(rows, reg.RDX)
	for i := range vectors {
		build.VPAND(operand.Mem{Base: reg.RDX, Index: offsets[i], Scale: 1}, sums[i], sums[i])
	}
	build.DECQ(count)
	build.JNZ(operand.LabelRef("row"))

	union := newVector()
	build.VPOR(sums[0], sums[1], union)
	for _, sum := range sums[2:] {
		build.VPOR(sum, union, union)
	}
	build.VPTEST(union, union)
	found := build.GP8()
	build.SETNE(found)
	build.JZ(operand.LabelRef("done"))
	build.MOVQ(left, count)
	build.TESTQ(left, left)
	build.JNZ(operand.LabelRef("batch"))

	matches := load("matches")
	for i := range vectors {
		build.VMOVDQU(sums[i], operand.Mem{Base: matches, Index: offsets[i], Scale: 1})
	}
	build.Label("done")
	build.VZEROUPPER()
	build.Store(found, build.ReturnIndex(0))
	build.RET()
}

func prefetchRows() {
	build.TEXT("prefetchRowsAMD64", build.NOSPLIT, "func(rows *byte, bits, strideBits, x uint64, n int)")
	build.Doc("prefetchRowsAMD64 prefetches both ends of n rows, for n of at least 1.")
	build.Pragma("noescape")
	rows, w, n := load("rows"), newWalk("strideBits"), load("n")
	ends := build.GP64()
	build.LEAQ(operand.Mem{Base: w.stride, Disp: -1}, ends)
	build.SHRQ(operand.U8(3), ends)
	build.ADDQ(rows, ends)
	build.Label("row")
	w.next()
	build.SHRQ(operand.U8(3), reg.RDX)
	build.PREFETCHT0(operand.Mem{Base: rows, Index: reg.RDX, Scale: 1})
	build.PREFETCHT0(operand.Mem{Base: ends, Index: reg.RDX, Scale: 1})
	build.DECQ(n)
	build.JNZ(operand.LabelRef("row"))
	build.RET()
}

// transpose makes two passes over the tile. Each holds eight of its 64 lines
// in registers, half a line at a time, for three of the six swap stages.
func transpose() {
	const lineBytes = 64
	build.TEXT("transposeAVX2", build.NOSPLIT, "func(tile *uint64)")
	build.Doc("transposeAVX2 is transposeGeneric on four matrices at a time.")
	build.Pragma("noescape")
	tile := load("tile")
	for _, pass := range []struct {
		label        string
		gap, advance int // lines between those held, and between one eight and the next
	}{{"far", 8, 1}, {"near", 1, 8}} {
		masks := map[int]reg.VecVirtual{}
		for _, distance := range []int{4, 2, 1} {
			masks[distance] = broadcast(^uint64(0) / (1<<(distance*pass.gap) + 1))
		}
		at, count := build.GP64(), build.GP64()
		build.MOVQ(tile, at)
		build.MOVQ(operand.U32(8), count)
		build.Label(pass.label)
		for half := range 2 {
			var lines [8]reg.VecVirtual
			address := func(i int) operand.Mem { return operand.Mem{Base: at, Disp: i*pass.gap*lineBytes + 32*half} }
			for i := range lines {
				lines[i] = build.YMM()
				build.VMOVDQU(address(i), lines[i])
			}
			for _, distance := range []int{4, 2, 1} {
				for i := range lines {
					if i&distance == 0 {
						swap(lines[i], lines[i+distance], masks[distance], distance*pass.gap)
					}
				}
			}
			for i := range lines {
				build.VMOVDQU(lines[i], address(i))
			}
		}
		build.ADDQ(operand.U32(pass.advance*lineBytes), at)
		build.DECQ(count)
		build.JNZ(operand.LabelRef(pass.label))
	}
	build.VZEROUPPER()
	build.RET()
}

func broadcast(word uint64) reg.VecVirtual {
	scalar, vector := build.GP64(), build.YMM()
	build.MOVQ(operand.U64(word), scalar)
	build.VMOVQ(scalar, vector.AsX())
	build.VPBROADCASTQ(vector.AsX(), vector)
	return vector
}

func swap(upper, lower, mask reg.VecVirtual, span int) {
	differing := build.YMM()
	build.VPSRLQ(operand.U8(span), upper, differing)
	build.VPXOR(lower, differing, differing)
	build.VPAND(mask, differing, differing)
	build.VPXOR(differing, lower, lower)
	build.VPSLLQ(operand.U8(span), differing, differing)
	build.VPXOR(differing, upper, upper)
}
