package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	pageBuckets = 29
	maxProbes   = 32
	// testedValues are compared without a branch. Under 1% of slots have more.
	testedValues = 4
	pendingBytes = 48
)

func table(base reg.Register) func(string) operand.Mem {
	return record(base, "buckets", "remainders", "numbers", "valueBits", "heads", "", "", "data")
}

// pending is what the first pass over the probes leaves for the second: the
// page's data, the bit at which the bucket's unary code starts, the slot in the
// bucket, the entries before the bucket, the lowest matching value, and the table.
func pending(base reg.Register) func(string) operand.Mem {
	return record(base, "data", "from", "slot", "before", "lowest", "table")
}

func probe() {
	function("probeBMI", "func(probes *byte, count int) (found, unsure uint64)",
		"probeBMI is runProbesGo for 1 to maxProbes probes. It prefetches for all before it tests any.",
		"It is unsure of those in a wide page or a crowded bucket or slot.")
	frame := build.AllocLocal(maxProbes * pendingBytes)
	state, unsure, i := build.GP64(), zero(), zero()
	count, _ := build.Param("count").Resolve()
	next := func(label string) {
		build.ADDQ(operand.U8(pendingBytes), state)
		build.INCQ(i)
		build.CMPQ(i, count.Addr)
		jump(build.JB, label)
	}

	probes := load("probes")
	build.LEAQ(frame, state)
	build.Label("locate")
	locate(probes, pending(state), func() { build.BTSQ(i, unsure) })
	build.ADDQ(operand.U8(16), probes)
	next("locate")

	found := zero()
	build.XORL(i.As32(), i.As32())
	build.LEAQ(frame, state)
	build.Label("test")
	matched := test(pending(state), "crowded")
	build.SHLXQ(i, matched, matched)
	build.ORQ(matched, found)
	build.Label("tested")
	next("test")
	build.Store(found, build.Return("found"))
	build.Store(unsure, build.Return("unsure"))
	build.RET()

	build.Label("crowded")
	build.BTSQ(i, unsure)
	jump(build.JMP, "tested")
}

func locate(probe reg.Register, p func(string) operand.Mem, onWidePage func()) {
	base := copyOf(at(probe, 0))
	t := table(base)
	build.MOVQ(base, p("table"))
	slot := copyOf(t("buckets"))
	build.SHLQ(operand.U8(6), slot)
	build.MOVQ(at(probe, 8), reg.RDX)
	build.MULXQ(slot, reg.RDX, slot)
	lowest := position(t("remainders"))
	build.IMULQ(t("numbers"), lowest)
	build.MOVQ(lowest, p("lowest"))

	bucket := copyOf(slot)
	build.SHRQ(operand.U8(6), bucket)
	build.ANDQ(operand.U8(63), slot)
	build.MOVQ(slot, p("slot"))
	build.MOVQ(operand.U64(math.MaxUint64/pageBuckets+1), reg.RDX)
	head := position(bucket)
	build.IMUL3Q(operand.U8(pageBuckets), head, reg.RDX)
	build.SUBQ(reg.RDX, bucket)
	build.SHLQ(operand.U8(6), head)
	build.ADDQ(t("heads"), head)

	data, before, after, from := build.GP64(), build.GP64(), build.GP64(), build.GP64()
	build.MOVL(at(head, 0), data.As32())
	build.MOVWQZX(indexed(head, bucket, 2).Offset(4), before)
	build.MOVWQZX(indexed(head, bucket, 2).Offset(6), after)
	build.MOVWQZX(at(head, 4+2*pageBuckets), from)
	build.CMPL(data.As32(), operand.I8(-1))
	jump(build.JNE, "narrow")
	build.Comment("A wide page's head has no counts, so its test stays within the table's first bytes.")
	onWidePage()
	build.XORL(data.As32(), data.As32())
	build.Label("narrow")
	build.SHLQ(operand.U8(3), data)
	build.ADDQ(t("data"), data)
	build.MOVQ(data, p("data"))
	build.MOVQ(before, p("before"))

	build.IMULQ(t("valueBits"), from)
	build.ADDQ(operand.U8(7), from)
	build.ANDQ(operand.I8(-8), from)
	build.SHLQ(operand.U8(6), bucket)
	build.ADDQ(before, bucket)
	build.ADDQ(bucket, from)
	build.MOVQ(from, p("from"))
	build.SHRQ(operand.U8(3), from)
	build.PREFETCHT0(indexed(data, from, 1))
	build.PREFETCHT0(indexed(data, from, 1).Offset(23))

	build.Comment("The slot's values lie near its share of the bucket's.")
	build.SUBQ(before, after)
	build.IMULQ(slot, after)
	build.SHRQ(operand.U8(6), after)
	build.ADDQ(before, after)
	build.IMULQ(t("valueBits"), after)
	build.SHRQ(operand.U8(3), after)
	build.PREFETCHT0(indexed(data, after, 1).Offset(-24))
	build.PREFETCHT0(indexed(data, after, 1).Offset(40))
}

// test returns 1 if the slot has a matching value, and otherwise 0.
func test(p func(string) operand.Mem, crowded string) reg.Register {
	data, first := copyOf(p("data")), slotStart(p, crowded)
	count := copyOf(p("from"))
	build.ADDQ(first, count)
	count = bitsAt(data, count)
	build.NOTQ(count)
	build.TZCNTQ(count, count)
	build.CMPQ(count, operand.U8(testedValues))
	jump(build.JA, crowded)

	t := table(copyOf(p("table")))
	width, matches := copyOf(t("valueBits")), zero()
	build.ADDQ(p("before"), first)
	build.SUBQ(p("slot"), first)
	build.ADDQ(operand.U8(testedValues), first)
	build.IMULQ(width, first)
	for range testedValues {
		build.SUBQ(width, first)
		value := bitsAt(data, first)
		build.BZHIQ(width, value, value)
		build.SUBQ(p("lowest"), value)
		build.CMPQ(value, t("numbers"))
		build.ADCQ(matches, matches)
	}
	matched := zero()
	build.BZHIQ(count, matches, matches)
	build.SETNE(matched.As8())
	return matched
}

// slotStart returns how far into its bucket's unary code the slot starts.
func slotStart(p func(string) operand.Mem, crowded string) reg.Register {
	code, shift := splitBit(copyOf(p("from")))
	build.ADDQ(p("data"), code)
	width := copyOf(operand.U32(loadBits))
	var zeros [3]reg.GPVirtual
	for i := range zeros {
		zeros[i] = build.GP64()
		build.SHRXQ(shift, at(code, i*loadBits/8), zeros[i])
		build.NOTQ(zeros[i])
		build.BZHIQ(width, zeros[i], zeros[i])
	}
	build.Comment("With one more zero in front, slot k starts at the place of zero number k.")
	build.LEAQ(indexed(zeros[0], zeros[0], 1).Offset(1), zeros[0])
	word, k, left, start, n := zeros[0], copyOf(p("slot")), copyOf(p("slot")), zero(), build.GP64()
	for i := 1; i < len(zeros); i++ {
		build.POPCNTQ(zeros[i-1], n)
		build.SUBQ(n, left)
		build.MOVQ(operand.U32(1+i*loadBits), n)
		build.CMOVQGE(n, start)
		build.CMOVQGE(left, k)
		build.CMOVQGE(zeros[i], word)
	}
	build.MOVQ(operand.U32(1), n)
	build.SHLXQ(k, n, n)
	build.PDEPQ(word, n, n)
	build.TZCNTQ(n, n)
	jump(build.JCS, crowded)
	build.ADDQ(n, start)
	return start
}
