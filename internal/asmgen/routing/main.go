// Command routing generates the amd64 kernels of internal/routing. That package's
// tests compare each with its Go twin, and so check the constants and the order
// of fields repeated here.
package main

import (
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

//go:generate go run . -out ../../routing/asm_amd64.s -stubs ../../routing/asm_amd64.go -pkg routing

const (
	entryBytes   = 16 // of an entry, and of a field
	loadBits     = 56
	maxValueBits = 52
)

// checksStack is the absence of build.NOSPLIT, which the large frame of the probe rules out.
const checksStack = 0

func main() {
	build.ConstraintExpr("!purego")
	probe()
	unpackSlots()
	join()
	interleave()
	split()
	packValues()
	packRests()
	packSlots()
	cpuid()
	build.Generate()
}

// record addresses the words of a struct by name. A slice is three words, of which
// the length and the capacity are left unnamed.
func record(base reg.Register, words ...string) func(string) operand.Mem {
	return func(name string) operand.Mem {
		index := slices.Index(words, name)
		if index < 0 {
			panic("no word " + name)
		}
		return emit.At(base, 8*index)
	}
}

// endOf returns the address after as many entries as the parameter count says.
func endOf(first reg.Register, count string) reg.Register {
	end := emit.Load(count)
	build.SHLQ(operand.U8(4), end)
	build.ADDQ(first, end)
	return end
}

// nextEntry steps to the next entry, and repeats the loop unless that is the end.
func nextEntry(entry reg.Register, end operand.Op) {
	build.ADDQ(operand.U8(entryBytes), entry)
	build.CMPQ(entry, end)
	emit.Jump(build.JB, "loop")
}

// splitBit returns a bit position as a byte and a shift.
func splitBit(bit reg.Register) (offset, shift reg.GPVirtual) {
	offset = emit.Copy(bit)
	shift = emit.Copy(bit)
	build.SHRQ(operand.U8(3), offset)
	build.ANDQ(operand.U8(7), shift)
	return offset, shift
}

// bitsAt returns at least loadBits bits of data, from a bit position on.
func bitsAt(data, bit reg.Register) reg.GPVirtual {
	word, shift := splitBit(bit)
	build.SHRXQ(shift, emit.Indexed(data, word, 1), word)
	return word
}

// position returns the high word of RDX × n, as filter.Position does.
func position(n operand.Op) reg.GPVirtual {
	high := build.GP64()
	build.MULXQ(n, high, high)
	return high
}

func cpuid() {
	emit.Function("processorSignature", checksStack, "func() (vendor, version uint32)",
		"processorSignature returns the first four letters of the vendor's name, and CPUID's version word.")
	for leaf, result := range []reg.Register{reg.EBX, reg.EAX} {
		build.MOVL(operand.U32(leaf), reg.EAX)
		build.XORL(reg.ECX, reg.ECX)
		build.CPUID()
		build.Store(result, build.ReturnIndex(leaf))
	}
	build.RET()
}
