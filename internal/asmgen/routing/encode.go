package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

func split() {
	emit.Function("splitBMI", checksStack, "func(splitter, dst, entries *uint64, count int) (done int)",
		"splitBMI is splitGo for at least one entry.")
	s := record(emit.Load("splitter"), "slots", "remainders", "numbers", "firstSlot", "hashMask", "members")
	out := emit.Load("dst")
	entry := emit.Load("entries")
	end := endOf(entry, "count")
	members := emit.Copy(s("members"))
	least := emit.Zero()

	build.Label("loop")
	member := emit.Copy(emit.At(entry, 8))
	key := build.GP64()
	build.LEAQ(emit.Indexed(member, member, 2), member) // a memberCode is three words
	number := emit.Indexed(members, member, 8)
	restCode := number.Offset(8)
	count := number.Offset(16)

	// Make the key, and stop unless it rises.
	build.MOVQ(emit.At(entry, 0), reg.RDX)
	rest := emit.Copy(reg.RDX)
	build.MULXQ(s("slots"), reg.RDX, key)
	value := position(s("remainders"))
	build.IMULQ(s("numbers"), value)
	build.SUBQ(s("firstSlot"), key)
	build.SHLQ(operand.U8(maxValueBits), key)
	build.ADDQ(number, key)
	build.ADDQ(value, key)
	build.CMPQ(key, least)
	emit.Jump(build.JB, "done")

	build.ANDQ(s("hashMask"), rest)
	build.ORQ(restCode, rest)
	build.MOVQ(key, emit.At(out, 0))
	build.MOVQ(rest, emit.At(out, 8))
	build.LEAQ(emit.At(key, 1), least)
	build.INCQ(count)
	build.ADDQ(operand.U8(entryBytes), out)
	nextEntry(entry, end)
	build.Label("done")
	storeCount(entry, "entries", "done")
	build.RET()
}

// A packer appends bits. The word holds those of the last, partly filled byte.
type packer struct{ out, word, filled reg.Register }

// put appends a value of that width, and destroys it.
func (p packer) put(value, width reg.Register) {
	build.SHLXQ(p.filled, value, value)
	build.ORQ(value, p.word)
	build.MOVQ(p.word, emit.At(p.out, 0))
	build.ADDQ(width, p.filled)
	whole := emit.Copy(p.filled)
	build.ANDQ(operand.U8(7), p.filled)
	build.ANDQ(operand.U8(56), whole)
	build.SHRXQ(whole, p.word, p.word)
	build.SHRQ(operand.U8(3), whole)
	build.ADDQ(whole, p.out)
}

func packValues() {
	emit.Function("packValuesBMI", checksStack, "func(dst *byte, fields *uint64, count int, width uint64)",
		"packValuesBMI is packValuesGo for at least one field.")
	p := packer{out: emit.Load("dst"), word: emit.Zero(), filled: emit.Zero()}
	field := emit.Load("fields")
	width := emit.Load("width")
	end := endOf(field, "count")
	value := build.GP64()
	build.Label("loop")
	build.BZHIQ(width, emit.At(field, 0), value)
	p.put(value, width)
	nextEntry(field, end)
	build.RET()
}

func packRests() {
	emit.Function("packRestsBMI", checksStack, "func(dst *byte, bit uint64, fields *uint64, count int) (end uint64)",
		"packRestsBMI is packRestsGo for at least one field.")
	dst := emit.Load("dst")
	field := emit.Load("fields")
	out, filled := splitBit(emit.Load("bit"))
	build.ADDQ(dst, out)
	p := packer{out: out, word: build.GP64(), filled: filled}
	build.BZHIQ(filled, emit.At(out, 0), p.word)
	end := endOf(field, "count")
	value := build.GP64()
	width := build.GP64()
	build.Label("loop")
	build.MOVBQZX(emit.At(field, 8+loadBits/8), width)
	build.BZHIQ(width, emit.At(field, 8), value)
	p.put(value, width)
	nextEntry(field, end)

	build.SUBQ(dst, out)
	build.LEAQ(emit.Indexed(filled, out, 8), out)
	build.Store(out, build.Return("end"))
	build.RET()
}

// packSlots keeps the present word in a register, since setting bits in memory
// would make each field wait for the store of the one before.
func packSlots() {
	emit.Function("packSlotsBMI", checksStack, "func(zeros *byte, fields *uint64, count int, ends *uint32)",
		"packSlotsBMI is packSlotsGo for at least one field.")
	zeros := emit.Load("zeros")
	field := emit.Load("fields")
	ends := emit.Load("ends")
	end := endOf(field, "count")
	i := emit.Zero()
	word := emit.Zero()
	last := emit.Zero()
	none := emit.Zero()

	// Set the field's bit, in a word that starts empty if it is not the last one's.
	build.Label("loop")
	slot := emit.Copy(emit.At(field, 0))
	bit := build.GP64()
	build.SHRQ(operand.U8(maxValueBits), slot)
	build.LEAQ(emit.Indexed(slot, i, 1), bit)
	index := emit.Copy(bit)
	build.SHRQ(operand.U8(6), index)
	build.CMPQ(index, last)
	build.CMOVQNE(none, word)
	build.BTSQ(bit, word)
	build.MOVQ(word, emit.Indexed(zeros, index, 8))
	build.MOVQ(index, last)

	// The field's bucket ends here, unless a later field says otherwise.
	build.INCQ(i)
	build.SHRQ(operand.U8(6), slot)
	build.ANDQ(operand.U8(31), slot)
	build.MOVL(i.As32(), emit.Indexed(ends, slot, 4))
	nextEntry(field, end)
	build.RET()
}
