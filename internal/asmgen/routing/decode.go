package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func unpackSlots() {
	function("unpackSlotsBMI", "func(entries *uint64, count int, unary *byte, slot uint64)",
		"unpackSlotsBMI is unpackSlotsGo for at least one entry.")
	entry, unary, slot := load("entries"), load("unary"), load("slot")
	end, word, place := endOf(entry, "count"), build.GP64(), build.GP64()
	build.MOVQ(at(unary, 0), word)
	build.Label("loop")
	build.TZCNTQ(word, place)
	jump(build.JCS, "refill")
	build.BLSRQ(word, word)
	build.ADDQ(slot, place)
	build.DECQ(slot)
	build.MOVQ(place, at(entry, 0))
	nextEntry(entry, end)
	build.RET()

	build.Label("refill")
	build.ADDQ(operand.U8(8), unary)
	build.ADDQ(operand.U8(64), slot)
	build.MOVQ(at(unary, 0), word)
	jump(build.JMP, "loop")
}

func join() {
	function("joinBMI", "func(joiner, entries *uint64, count int, values *byte) (kept int)",
		"joinBMI is joinGo for at least one entry.")
	j := record(load("joiner"), "valueBits", "valueMask", "remainders", "numbers", "reciprocal", "spanWhole", "spanFraction",
		"hashBits", "hashMask", "groups", "", "", "members", "", "", "rest", "", "", "restBit", "restEnd")
	entry, out, values := load("entries"), load("entries"), load("values")
	end := build.AllocLocal(8)
	build.MOVQ(endOf(entry, "count"), end)
	valueBit, restBit := zero(), copyOf(j("restBit"))
	build.Label("loop")
	build.CMPQ(restBit, j("restEnd"))
	jump(build.JA, "done")
	number := bitsAt(values, valueBit)
	build.ADDQ(j("valueBits"), valueBit)
	build.ANDQ(j("valueMask"), number)
	build.LEAQ(at(number, 1), reg.RDX)
	remainder := position(j("reciprocal"))
	build.MOVQ(at(entry, 0), reg.RDX)
	build.IMULQ(j("remainders"), reg.RDX)
	build.ADDQ(remainder, reg.RDX)
	build.IMULQ(j("numbers"), remainder)
	build.SUBQ(remainder, number)
	lowest := position(j("spanFraction"))
	build.IMULQ(j("spanWhole"), reg.RDX)
	build.ADDQ(reg.RDX, lowest)

	groups, member, width := copyOf(j("groups")), build.GP64(), build.GP64()
	build.MOVL(indexed(groups, number, 8), member.As32())
	build.MOVL(indexed(groups, number, 8).Offset(4), width.As32())
	rest := bitsAt(copyOf(j("rest")), restBit)
	build.BZHIQ(width, rest, rest)
	build.ADDQ(width, restBit)
	place := copyOf(j("hashBits"))
	build.SHRXQ(place, rest, place)
	build.ADDQ(place, member)
	build.SHLQ(operand.U8(4), member)
	build.ADDQ(j("members"), member)
	build.INCQ(at(member, 8))
	build.MOVQ(at(member, 0), member)

	build.SUBQ(lowest, rest)
	build.ANDQ(j("hashMask"), rest)
	build.ADDQ(lowest, rest)
	build.MOVQ(rest, at(out, 0))
	build.MOVQ(member, at(out, 8))
	following := build.GP64()
	build.LEAQ(at(out, entryBytes), following)
	build.CMPL(member.As32(), operand.I8(-1)) // droppedMember
	build.CMOVQNE(following, out)
	nextEntry(entry, end)

	build.Label("done")
	build.MOVQ(restBit, j("restBit"))
	storeCount(out, "entries", "kept")
	build.RET()
}

// storeCount returns how many entries lie between a parameter and a pointer.
func storeCount(pointer reg.Register, param, result string) {
	build.SUBQ(load(param), pointer)
	build.SHRQ(operand.U8(4), pointer)
	build.Store(pointer, build.Return(result))
}

// interleave holds each side's first hash in a register and loads the second
// ahead of the choice, which takes the load's latency out of every other step.
func interleave() {
	function("interleaveCMOV", "func(dst *uint64, room int, a *uint64, countA int, b *uint64, countB int) (i, j int)",
		"interleaveCMOV is interleaveGo for lengths of at least one. It reads one entry beyond a and b.")
	out, a, b := load("dst"), load("a"), load("b")
	end, endA, endB := endOf(out, "room"), endOf(a, "countA"), endOf(b, "countB")
	x, y := copyOf(at(a, 0)), copyOf(at(b, 0))
	build.Label("loop")
	from, nextA, nextB, entry := copyOf(a), build.GP64(), build.GP64(), build.XMM()
	build.LEAQ(at(a, entryBytes), nextA)
	build.LEAQ(at(b, entryBytes), nextB)
	build.CMPQ(y, x)
	build.CMOVQCS(b, from)
	build.CMOVQCC(at(a, entryBytes), x)
	build.CMOVQCS(at(b, entryBytes), y)
	build.CMOVQCC(nextA, a)
	build.CMOVQCS(nextB, b)
	build.MOVOU(at(from, 0), entry)
	build.MOVOU(entry, at(out, 0))
	build.CMPQ(a, endA)
	jump(build.JEQ, "done")
	build.CMPQ(b, endB)
	jump(build.JEQ, "done")
	nextEntry(out, end)
	build.Label("done")
	storeCount(a, "a", "i")
	storeCount(b, "b", "j")
	build.RET()
}
