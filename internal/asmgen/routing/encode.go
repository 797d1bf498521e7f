package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func split() {
	function("splitBMI", "func(splitter, dst, entries *uint64, count int) (done int)",
		"splitBMI is splitGo for at least one entry.")
	s := record(load("splitter"), "slots", "remainders", "numbers", "firstSlot", "hashMask", "members")
	out, entry := load("dst"), load("entries")
	end, members, least := endOf(entry, "count"), copyOf(s("members")), zero()
	build.Label("loop")
	member, key := copyOf(at(entry, 8)), build.GP64()
	build.LEAQ(indexed(member, member, 2), member)
	number, restCode, count := indexed(members, member, 8), indexed(members, member, 8).Offset(8), indexed(members, member, 8).Offset(16)
	build.MOVQ(at(entry, 0), reg.RDX)
	rest := copyOf(reg.RDX)
	build.MULXQ(s("slots"), reg.RDX, key)
	value := position(s("remainders"))
	build.IMULQ(s("numbers"), value)
	build.SUBQ(s("firstSlot"), key)
	build.SHLQ(operand.U8(maxValueBits), key)
	build.ADDQ(number, key)
	build.ADDQ(value, key)
	build.CMPQ(key, least)
	jump(build.JB, "done")
	build.ANDQ(s("hashMask"), rest)
	build.ORQ(restCode, rest)
	build.MOVQ(key, at(out, 0))
	build.MOVQ(rest, at(out, 8))
	build.LEAQ(at(key, 1), least)
	build.INCQ(count)
	build.ADDQ(operand.U8(entryBytes), out)
	nextEntry(entry, end)
	build.Label("done")
	storeCount(entry, "entries", "done")
	build.RET()
}

// A packer appends bits. The word holds those of the last, partly filled byte.
type packer struct{ out, word, filled reg.Register }

// put destroys the value.
func (p packer) put(value, width reg.Register) {
	build.SHLXQ(p.filled, value, value)
	build.ORQ(value, p.word)
	build.MOVQ(p.word, at(p.out, 0))
	build.ADDQ(width, p.filled)
	whole := copyOf(p.filled)
	build.ANDQ(operand.U8(7), p.filled)
	build.ANDQ(operand.U8(56), whole)
	build.SHRXQ(whole, p.word, p.word)
	build.SHRQ(operand.U8(3), whole)
	build.ADDQ(whole, p.out)
}

func packValues() {
	function("packValuesBMI", "func(dst *byte, fields *uint64, count int, width uint64)",
		"packValuesBMI is packValuesGo for at least one field.")
	p, field, width := packer{load("dst"), zero(), zero()}, load("fields"), load("width")
	end, value := endOf(field, "count"), build.GP64()
	build.Label("loop")
	build.BZHIQ(width, at(field, 0), value)
	p.put(value, width)
	nextEntry(field, end)
	build.RET()
}

func packRests() {
	function("packRestsBMI", "func(dst *byte, bit uint64, fields *uint64, count int) (end uint64)",
		"packRestsBMI is packRestsGo for at least one field.")
	dst, field := load("dst"), load("fields")
	out, filled := splitBit(load("bit"))
	build.ADDQ(dst, out)
	p := packer{out, build.GP64(), filled}
	build.BZHIQ(filled, at(out, 0), p.word)
	end, value, width := endOf(field, "count"), build.GP64(), build.GP64()
	build.Label("loop")
	build.MOVBQZX(at(field, 8+loadBits/8), width)
	build.BZHIQ(width, at(field, 8), value)
	p.put(value, width)
	nextEntry(field, end)
	build.SUBQ(dst, out)
	build.LEAQ(indexed(filled, out, 8), out)
	build.Store(out, build.Return("end"))
	build.RET()
}

// packSlots keeps the present word in a register, since setting bits in memory
// would make each field wait for the store of the one before.
func packSlots() {
	function("packSlotsBMI", "func(zeros *byte, fields *uint64, count int, ends *uint32)",
		"packSlotsBMI is packSlotsGo for at least one field.")
	zeros, field, ends := load("zeros"), load("fields"), load("ends")
	end, i, word, last, none := endOf(field, "count"), zero(), zero(), zero(), zero()
	build.Label("loop")
	slot, bit := copyOf(at(field, 0)), build.GP64()
	build.SHRQ(operand.U8(maxValueBits), slot)
	build.LEAQ(indexed(slot, i, 1), bit)
	index := copyOf(bit)
	build.SHRQ(operand.U8(6), index)
	build.CMPQ(index, last)
	build.CMOVQNE(none, word)
	build.BTSQ(bit, word)
	build.MOVQ(word, indexed(zeros, index, 8))
	build.MOVQ(index, last)
	build.INCQ(i)
	build.SHRQ(operand.U8(6), slot)
	build.ANDQ(operand.U8(31), slot)
	build.MOVL(i.As32(), indexed(ends, slot, 4))
	nextEntry(field, end)
	build.RET()
}
