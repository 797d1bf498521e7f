package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

func unpackSlots() {
	emit.Function("unpackSlotsBMI", checksStack, "func(entries *uint64, count int, unary *byte, slot uint64)",
		"unpackSlotsBMI is unpackSlotsGo for at least one entry.")
	entry := emit.Load("entries")
	unary := emit.Load("unary")
	slot := emit.Load("slot")
	end := endOf(entry, "count")
	word := build.GP64()
	place := build.GP64()
	build.MOVQ(emit.At(unary, 0), word)

	// An entry's slot is the place of its one, less the ones before it.
	build.Label("loop")
	build.TZCNTQ(word, place)
	emit.Jump(build.JCS, "refill")
	build.BLSRQ(word, word)
	build.ADDQ(slot, place)
	build.DECQ(slot)
	build.MOVQ(place, emit.At(entry, 0))
	nextEntry(entry, end)
	build.RET()

	build.Label("refill")
	build.ADDQ(operand.U8(8), unary)
	build.ADDQ(operand.U8(64), slot)
	build.MOVQ(emit.At(unary, 0), word)
	emit.Jump(build.JMP, "loop")
}

func join() {
	emit.Function("joinBMI", checksStack, "func(joiner, entries *uint64, count int, values *byte) (kept int)",
		"joinBMI is joinGo for at least one entry.")
	j := record(emit.Load("joiner"), "valueBits", "valueMask", "remainders", "numbers", "reciprocal", "spanWhole", "spanFraction",
		"hashBits", "hashMask", "groups", "", "", "members", "", "", "rest", "", "", "restBit", "restEnd")
	entry := emit.Load("entries")
	out := emit.Load("entries")
	values := emit.Load("values")
	end := build.AllocLocal(8)
	build.MOVQ(endOf(entry, "count"), end)
	valueBit := emit.Zero()
	restBit := emit.Copy(j("restBit"))

	build.Label("loop")
	build.CMPQ(restBit, j("restEnd"))
	emit.Jump(build.JA, "done")

	// Split the value into a remainder and a number, and find the lowest hash of
	// the fingerprint, which is in RDX.
	number := bitsAt(values, valueBit)
	build.ADDQ(j("valueBits"), valueBit)
	build.ANDQ(j("valueMask"), number)
	build.LEAQ(emit.At(number, 1), reg.RDX)
	remainder := position(j("reciprocal"))
	build.MOVQ(emit.At(entry, 0), reg.RDX)
	build.IMULQ(j("remainders"), reg.RDX)
	build.ADDQ(remainder, reg.RDX)
	build.IMULQ(j("numbers"), remainder)
	build.SUBQ(remainder, number)
	lowest := position(j("spanFraction"))
	build.IMULQ(j("spanWhole"), reg.RDX)
	build.ADDQ(reg.RDX, lowest)

	// Read the rest, whose top bits are the member's place in its group. Count the
	// entry for that member, and rename it.
	groups := emit.Copy(j("groups"))
	member := build.GP64()
	width := build.GP64()
	build.MOVL(emit.Indexed(groups, number, 8), member.As32())
	build.MOVL(emit.Indexed(groups, number, 8).Offset(4), width.As32())
	rest := bitsAt(emit.Copy(j("rest")), restBit)
	build.BZHIQ(width, rest, rest)
	build.ADDQ(width, restBit)
	place := emit.Copy(j("hashBits"))
	build.SHRXQ(place, rest, place)
	build.ADDQ(place, member)
	build.SHLQ(operand.U8(4), member)
	build.ADDQ(j("members"), member)
	build.INCQ(emit.At(member, 8))
	build.MOVQ(emit.At(member, 0), member)

	// Complete the hash, and store the entry. The next overwrites it if it is dropped.
	build.SUBQ(lowest, rest)
	build.ANDQ(j("hashMask"), rest)
	build.ADDQ(lowest, rest)
	build.MOVQ(rest, emit.At(out, 0))
	build.MOVQ(member, emit.At(out, 8))
	following := build.GP64()
	build.LEAQ(emit.At(out, entryBytes), following)
	build.CMPL(member.As32(), operand.I8(-1)) // droppedMember
	build.CMOVQNE(following, out)
	nextEntry(entry, end)

	build.Label("done")
	build.MOVQ(restBit, j("restBit"))
	storeCount(out, "entries", "kept")
	build.RET()
}

// storeCount sets a result to how many entries lie between a parameter and a pointer.
func storeCount(pointer reg.Register, param, result string) {
	build.SUBQ(emit.Load(param), pointer)
	build.SHRQ(operand.U8(4), pointer)
	build.Store(pointer, build.Return(result))
}

// interleave holds each side's first hash in a register and loads the second
// ahead of the choice, which takes the load's latency out of every other step.
func interleave() {
	emit.Function("interleaveCMOV", checksStack, "func(dst *uint64, room int, a *uint64, countA int, b *uint64, countB int) (i, j int)",
		"interleaveCMOV is interleaveGo for lengths of at least one. It reads one entry beyond a and b.")
	out := emit.Load("dst")
	a := emit.Load("a")
	b := emit.Load("b")
	end := endOf(out, "room")
	endA := endOf(a, "countA")
	endB := endOf(b, "countB")
	x := emit.Copy(emit.At(a, 0))
	y := emit.Copy(emit.At(b, 0))

	build.Label("loop")
	from := emit.Copy(a)
	nextA := build.GP64()
	nextB := build.GP64()
	entry := build.XMM()
	build.LEAQ(emit.At(a, entryBytes), nextA)
	build.LEAQ(emit.At(b, entryBytes), nextB)
	build.CMPQ(y, x) // sets the carry if b's entry comes first
	build.CMOVQCS(b, from)
	build.CMOVQCC(emit.At(a, entryBytes), x)
	build.CMOVQCS(emit.At(b, entryBytes), y)
	build.CMOVQCC(nextA, a)
	build.CMOVQCS(nextB, b)
	build.MOVOU(emit.At(from, 0), entry)
	build.MOVOU(entry, emit.At(out, 0))

	build.CMPQ(a, endA)
	emit.Jump(build.JEQ, "done")
	build.CMPQ(b, endB)
	emit.Jump(build.JEQ, "done")
	nextEntry(out, end)
	build.Label("done")
	storeCount(a, "a", "i")
	storeCount(b, "b", "j")
	build.RET()
}
