// Command slab generates the amd64 kernels of internal/candidates/slab.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

//go:generate go run . -out ../../candidates/slab/asm_amd64.s -stubs ../../candidates/slab/asm_amd64.go -pkg slab

// step is the multiplier of filter.Next. The slab tests compare the kernels with the filters.
const step = 0xd1342543de82ef95

func main() {
	build.ConstraintExpr("!purego")
	andRows("andShortRowsAVX2", "9 to 31", 2, 16, build.XMM)
	andRows("andLongRowsAVX2", "32 to 128", 4, 32, build.YMM)
	prefetchRows()
	transpose()
	build.Generate()
}

// walk holds the state that visits a key's rows.
type walk struct{ bits, stride, x, step reg.Register }

func newWalk(strideParam string) walk {
	w := walk{bits: emit.Load("bits"), stride: emit.Load(strideParam), x: emit.Load("x"), step: build.GP64()}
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

// andRows emits a kernel that holds the AND of a key's rows in that many vectors.
func andRows(name, sizes string, vectors, vectorBytes int, newVector func() reg.VecVirtual) {
	emit.Function(name, build.NOSPLIT, "func(rows *byte, bits, strideBytes, x uint64, eager, hashes int, live, matches *uint64) bool",
		name+" is andGo for rows of "+sizes+" bytes.")
	rows := emit.Load("rows")
	w := newWalk("strideBytes")

	build.Comment("Vectors overlap at the row's end, so as to touch no cache line beyond it.")
	last := build.GP64()
	zero := build.GP64()
	build.XORQ(zero, zero)
	build.MOVQ(w.stride, last)
	build.SUBQ(operand.U8(vectorBytes), last)
	build.CMOVQLT(zero, last)
	offsets := make([]reg.Register, vectors)
	sums := make([]reg.VecVirtual, vectors)
	live := emit.Load("live")
	for i := range vectors {
		offsets[i] = build.GP64()
		sums[i] = newVector()
		build.MOVQ(operand.U32(i*vectorBytes), offsets[i])
		build.CMPQ(offsets[i], last)
		build.CMOVQGT(last, offsets[i])
		build.VMOVDQU(emit.Indexed(live, offsets[i], 1), sums[i])
	}

	// The first batch is the eager rows. If any column outlasts it, the second is the others.
	count := emit.Load("eager")
	left := emit.Load("hashes")
	build.Label("batch")
	build.SUBQ(count, left)
	build.Label("row")
	w.next()
	build.ADDQ(rows, reg.RDX)
	for i := range vectors {
		build.VPAND(emit.Indexed(reg.RDX, offsets[i], 1), sums[i], sums[i])
	}
	build.DECQ(count)
	emit.Jump(build.JNZ, "row")

	union := newVector()
	build.VPOR(sums[0], sums[1], union)
	for _, sum := range sums[2:] {
		build.VPOR(sum, union, union)
	}
	build.VPTEST(union, union)
	found := build.GP8()
	build.SETNE(found)
	emit.Jump(build.JZ, "done")
	build.MOVQ(left, count)
	build.TESTQ(left, left)
	emit.Jump(build.JNZ, "batch")

	matches := emit.Load("matches")
	for i := range vectors {
		build.VMOVDQU(sums[i], emit.Indexed(matches, offsets[i], 1))
	}
	build.Label("done")
	build.VZEROUPPER()
	build.Store(found, build.ReturnIndex(0))
	build.RET()
}

func prefetchRows() {
	emit.Function("prefetchRowsAMD64", build.NOSPLIT, "func(rows *byte, bits, strideBits, x uint64, n int)",
		"prefetchRowsAMD64 prefetches both ends of n rows, for n of at least 1.")
	rows := emit.Load("rows")
	w := newWalk("strideBits")
	n := emit.Load("n")
	ends := build.GP64()
	build.LEAQ(emit.At(w.stride, -1), ends)
	build.SHRQ(operand.U8(3), ends)
	build.ADDQ(rows, ends)
	build.Label("row")
	w.next()
	build.SHRQ(operand.U8(3), reg.RDX)
	build.PREFETCHT0(emit.Indexed(rows, reg.RDX, 1))
	build.PREFETCHT0(emit.Indexed(ends, reg.RDX, 1))
	build.DECQ(n)
	emit.Jump(build.JNZ, "row")
	build.RET()
}

// transpose makes two passes over the tile, each for three of the six swap stages.
func transpose() {
	emit.Function("transposeAVX2", build.NOSPLIT, "func(tile *uint64)", "transposeAVX2 is transposeGo on four matrices at a time.")
	tile := emit.Load("tile")
	transposePass(tile, "far", 8, 1)
	transposePass(tile, "near", 1, 8)
	build.VZEROUPPER()
	build.RET()
}

// transposePass holds eight of the tile's 64 lines in registers, half a line at a
// time. The eight are gap lines apart, and the next eight start advance lines on.
func transposePass(tile reg.Register, label string, gap, advance int) {
	const lineBytes = 64
	distances := []int{4, 2, 1} // between the held lines that a stage swaps
	masks := map[int]reg.VecVirtual{}
	for _, distance := range distances {
		span := distance * gap
		masks[distance] = broadcast(^uint64(0) / (1<<span + 1)) // the low span bits of every 2·span
	}
	at := emit.Copy(tile)
	count := emit.Copy(operand.U32(8))

	build.Label(label)
	for half := range 2 {
		var lines [8]reg.VecVirtual
		place := func(i int) operand.Mem { return emit.At(at, i*gap*lineBytes+32*half) }
		for i := range lines {
			lines[i] = build.YMM()
			build.VMOVDQU(place(i), lines[i])
		}
		for _, distance := range distances {
			for i := range lines {
				if i&distance == 0 {
					swap(lines[i], lines[i+distance], masks[distance], distance*gap)
				}
			}
		}
		for i := range lines {
			build.VMOVDQU(lines[i], place(i))
		}
	}
	build.ADDQ(operand.U32(advance*lineBytes), at)
	build.DECQ(count)
	emit.Jump(build.JNZ, label)
}

func broadcast(word uint64) reg.VecVirtual {
	scalar := build.GP64()
	vector := build.YMM()
	build.MOVQ(operand.U64(word), scalar)
	build.VMOVQ(scalar, vector.AsX())
	build.VPBROADCASTQ(vector.AsX(), vector)
	return vector
}

// swap exchanges the high span bits of each 2·span in upper with the low ones in lower.
func swap(upper, lower, mask reg.VecVirtual, span int) {
	differing := build.YMM()
	build.VPSRLQ(operand.U8(span), upper, differing)
	build.VPXOR(lower, differing, differing)
	build.VPAND(mask, differing, differing)
	build.VPXOR(differing, lower, lower)
	build.VPSLLQ(operand.U8(span), differing, differing)
	build.VPXOR(differing, upper, upper)
}
