// Command routing generates the amd64 kernels of internal/routing. That package's
// tests compare each with its Go twin, and so check the constants and the order
// of fields repeated here.
package main

import (
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

//go:generate go run . -out ../../routing/asm_amd64.s -stubs ../../routing/asm_amd64.go -pkg routing

const (
	entryBytes   = 16 // of an entry, and of a field
	loadBits     = 56
	maxValueBits = 52
)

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

func function(name, signature string, doc ...string) {
	build.TEXT(name, 0, signature)
	build.Doc(doc...)
	build.Pragma("noescape")
}

func load(param string) reg.Register { return build.Load(build.Param(param), build.GP64()) }

func copyOf(op operand.Op) reg.GPVirtual {
	r := build.GP64()
	build.MOVQ(op, r)
	return r
}

func zero() reg.GPVirtual {
	r := build.GP64()
	build.XORL(r.As32(), r.As32())
	return r
}

func at(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

func indexed(base, index reg.Register, scale uint8) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: scale}
}

// record addresses the words of a struct by name.
func record(base reg.Register, words ...string) func(string) operand.Mem {
	return func(name string) operand.Mem {
		if !slices.Contains(words, name) {
			panic("no word " + name)
		}
		return at(base, 8*slices.Index(words, name))
	}
}

func jump(op func(operand.Op), label string) { op(operand.LabelRef(label)) }

// endOf returns the address after as many entries as the parameter count says.
func endOf(first reg.Register, count string) reg.Register {
	end := load(count)
	build.SHLQ(operand.U8(4), end)
	build.ADDQ(first, end)
	return end
}

// nextEntry steps to the next entry, and repeats the loop unless that is the end.
func nextEntry(entry reg.Register, end operand.Op) {
	build.ADDQ(operand.U8(entryBytes), entry)
	build.CMPQ(entry, end)
	jump(build.JB, "loop")
}

// splitBit returns a bit position as a byte and a shift.
func splitBit(bit reg.Register) (offset, shift reg.GPVirtual) {
	offset, shift = copyOf(bit), copyOf(bit)
	build.SHRQ(operand.U8(3), offset)
	build.ANDQ(operand.U8(7), shift)
	return offset, shift
}

// bitsAt is the routing package's load.
func bitsAt(data, bit reg.Register) reg.GPVirtual {
	word, shift := splitBit(bit)
	build.SHRXQ(shift, indexed(data, word, 1), word)
	return word
}

// position is filter.Position of RDX.
func position(n operand.Op) reg.GPVirtual {
	high := build.GP64()
	build.MULXQ(n, high, high)
	return high
}

func cpuid() {
	function("processorSignature", "func() (vendor, version uint32)",
		"processorSignature returns the first four letters of the vendor's name, and CPUID's version word.")
	for leaf, result := range []reg.Register{reg.EBX, reg.EAX} {
		build.MOVL(operand.U32(leaf), reg.EAX)
		build.XORL(reg.ECX, reg.ECX)
		build.CPUID()
		build.Store(result, build.ReturnIndex(leaf))
	}
	build.RET()
}
