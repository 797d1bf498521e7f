package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

const (
	pageBuckets = 29
	maxProbes   = 32
	// testedValues are compared without a branch. Under 1% of slots have more.
	testedValues = 4
	pendingBytes = 80
	// fewProbes wait on the latency of memory, and more on its throughput.
	fewProbes = 8
)

// table addresses the fields of a routing.table.
func table(base reg.Register) func(string) operand.Mem {
	return record(base, "buckets", "remainders", "numbers", "valueBits", "heads", "", "", "data")
}

// pending addresses what the passes over the probes leave for one another:
//
//	locate      the table, the page's head, the bucket, the slot, the lowest matching value
//	findBucket  the page's data, the entries before the bucket, the bit that its code starts from
//	findSlot    the bit at which the slot's values start, and their count
type pending = func(string) operand.Mem

// probe emits four passes over the probes. Each step of a probe waits for memory
// that the step before prefetched, so the waits of all the probes overlap.
func probe() {
	emit.Function("probeBMI", checksStack, "func(probes *byte, count int) (found, unsure uint64)",
		"probeBMI is runProbesGo for 1 to maxProbes probes. Each pass over them prefetches for the next.",
		"It is unsure of those in a wide page or a crowded bucket or slot.")
	frame := build.AllocLocal(maxProbes * pendingBytes)
	state := build.GP64()
	unsure := emit.Zero()
	i := build.GP64()
	count := emit.Param("count")
	p := record(state, "table", "head", "bucket", "slot", "lowest", "data", "before", "from", "values", "count")
	pass := func(label string, step func()) {
		build.XORL(i.As32(), i.As32())
		build.LEAQ(frame, state)
		build.Label(label)
		step()
		build.ADDQ(operand.U8(pendingBytes), state)
		build.INCQ(i)
		build.CMPQ(i, count)
		emit.Jump(build.JB, label)
	}

	probes := emit.Load("probes")
	pass("locate", func() {
		locate(probes, p)
		build.ADDQ(operand.U8(16), probes)
	})
	markUnsure := func() { build.BTSQ(i, unsure) }
	pass("bucket", func() { findBucket(p, count, markUnsure) })
	pass("slot", func() {
		findSlot(p, "crowded")
		build.Label("slotted")
	})
	found := emit.Zero()
	pass("test", func() {
		matched := test(p)
		build.SHLXQ(i, matched, matched)
		build.ORQ(matched, found)
	})
	build.Store(found, build.Return("found"))
	build.Store(unsure, build.Return("unsure"))
	build.RET()

	build.Label("crowded")
	markUnsure()
	build.MOVQ(operand.U32(0), p("values"))
	emit.Jump(build.JMP, "slotted")
}

// locate is the first pass: it finds a probe's page, bucket and slot.
func locate(probe reg.Register, p pending) {
	base := emit.Copy(emit.At(probe, 0))
	t := table(base)
	build.MOVQ(base, p("table"))
	slot := emit.Copy(t("buckets"))
	build.SHLQ(operand.U8(6), slot)
	build.MOVQ(emit.At(probe, 8), reg.RDX)
	build.MULXQ(slot, reg.RDX, slot)
	lowest := position(t("remainders"))
	build.IMULQ(t("numbers"), lowest)
	build.MOVQ(lowest, p("lowest"))

	bucket := emit.Copy(slot)
	build.SHRQ(operand.U8(6), bucket)
	build.ANDQ(operand.U8(63), slot)
	build.MOVQ(slot, p("slot"))

	// Divide the bucket by pageBuckets, with a reciprocal, to find the page's head.
	build.MOVQ(operand.U64(math.MaxUint64/pageBuckets+1), reg.RDX)
	head := position(bucket)
	build.IMUL3Q(operand.U8(pageBuckets), head, reg.RDX)
	build.SUBQ(reg.RDX, bucket)
	build.SHLQ(operand.U8(6), head)
	build.ADDQ(t("heads"), head)
	build.PREFETCHT0(emit.At(head, 0))
	build.MOVQ(head, p("head"))
	build.MOVQ(bucket, p("bucket"))
}

// findBucket is the second pass: it reads the page's head.
func findBucket(p pending, probes operand.Op, onWidePage func()) {
	t := table(emit.Copy(p("table")))
	head := emit.Copy(p("head"))
	bucket := emit.Copy(p("bucket"))
	data := build.GP64()
	before := build.GP64()
	after := build.GP64()
	from := build.GP64()
	build.MOVL(emit.At(head, 0), data.As32())
	build.MOVWQZX(emit.Indexed(head, bucket, 2).Offset(4), before)
	build.MOVWQZX(emit.Indexed(head, bucket, 2).Offset(6), after)
	build.MOVWQZX(emit.At(head, 4+2*pageBuckets), from)
	build.CMPL(data.As32(), operand.I8(-1))
	emit.Jump(build.JNE, "narrow")
	build.Comment("A wide page's head has no counts, so its test stays within the table's first bytes.")
	onWidePage()
	build.XORL(data.As32(), data.As32())
	build.Label("narrow")
	build.SHLQ(operand.U8(3), data)
	build.ADDQ(t("data"), data)
	build.MOVQ(data, p("data"))
	build.MOVQ(before, p("before"))

	// The unary code starts at the first whole byte after the page's values.
	build.IMULQ(t("valueBits"), from)
	build.ADDQ(operand.U8(7), from)
	build.ANDQ(operand.I8(-8), from)
	build.SHLQ(operand.U8(6), bucket)
	build.ADDQ(before, bucket)
	build.ADDQ(bucket, from)
	build.MOVQ(from, p("from"))
	build.SHRQ(operand.U8(3), from)
	build.PREFETCHT0(emit.Indexed(data, from, 1))
	build.PREFETCHT0(emit.Indexed(data, from, 1).Offset(23))

	build.Comment("The slot's values lie near its share of the bucket's. The guess saves a wait, and costs a cache line.")
	build.CMPQ(probes, operand.U8(fewProbes))
	emit.Jump(build.JA, "guessed")
	build.SUBQ(before, after)
	build.IMULQ(p("slot"), after)
	build.SHRQ(operand.U8(6), after)
	build.ADDQ(before, after)
	build.IMULQ(t("valueBits"), after)
	build.SHRQ(operand.U8(3), after)
	build.PREFETCHT0(emit.Indexed(data, after, 1).Offset(-24))
	build.PREFETCHT0(emit.Indexed(data, after, 1).Offset(40))
	build.Label("guessed")
}

// findSlot is the third pass: it reads the unary code. It jumps to crowded if the
// slot lies too far into its bucket, or has more than testedValues.
func findSlot(p pending, crowded string) {
	data := emit.Copy(p("data"))
	first := slotStart(p, crowded)

	// The slot has as many values as there are ones at its start.
	count := emit.Copy(p("from"))
	build.ADDQ(first, count)
	count = bitsAt(data, count)
	build.NOTQ(count)
	build.TZCNTQ(count, count)
	build.CMPQ(count, operand.U8(testedValues))
	emit.Jump(build.JA, crowded)
	build.MOVQ(count, p("count"))

	t := table(emit.Copy(p("table")))
	build.ADDQ(p("before"), first)
	build.SUBQ(p("slot"), first)
	build.IMULQ(t("valueBits"), first)
	build.Comment("An empty slot tests the table's first bytes, which stay in the cache.")
	build.TESTQ(count, count)
	build.CMOVQEQ(count, first)
	build.CMOVQEQ(t("data"), data)
	build.MOVQ(data, p("data"))
	build.MOVQ(first, p("values"))
	build.SHRQ(operand.U8(3), first)
	build.PREFETCHT0(emit.Indexed(data, first, 1))
	build.PREFETCHT0(emit.Indexed(data, first, 1).Offset(15))
}

// test is the last pass. It returns 1 if the slot has a matching value, and otherwise 0.
func test(p pending) reg.Register {
	t := table(emit.Copy(p("table")))
	data := emit.Copy(p("data"))
	bit := emit.Copy(p("values"))
	width := emit.Copy(t("valueBits"))
	matches := emit.Zero()
	build.LEAQ(emit.Indexed(bit, width, testedValues), bit)

	// From the last value to the first, shift in a one for each that matches.
	for range testedValues {
		build.SUBQ(width, bit)
		value := bitsAt(data, bit)
		build.BZHIQ(width, value, value)
		build.SUBQ(p("lowest"), value)
		build.CMPQ(value, t("numbers"))
		build.ADCQ(matches, matches)
	}

	// Only the first count of them are the slot's.
	matched := emit.Zero()
	build.BZHIQ(emit.Copy(p("count")), matches, matches)
	build.SETNE(matched.As8())
	return matched
}

// slotStart returns how far into its bucket's unary code the slot starts.
func slotStart(p pending, crowded string) reg.Register {
	code, shift := splitBit(emit.Copy(p("from")))
	build.ADDQ(p("data"), code)
	width := emit.Copy(operand.U32(loadBits))
	var zeros [3]reg.GPVirtual
	for i := range zeros {
		zeros[i] = build.GP64()
		build.SHRXQ(shift, emit.At(code, i*loadBits/8), zeros[i])
		build.NOTQ(zeros[i])
		build.BZHIQ(width, zeros[i], zeros[i])
	}
	build.Comment("With one more zero in front, slot k starts at the place of zero number k.")
	build.LEAQ(emit.Indexed(zeros[0], zeros[0], 1).Offset(1), zeros[0])
	word := zeros[0]
	k := emit.Copy(p("slot"))
	left := emit.Copy(p("slot"))
	start := emit.Zero()
	n := build.GP64()

	// Choose the word that holds zero number k, and make k count from its start.
	for i := 1; i < len(zeros); i++ {
		build.POPCNTQ(zeros[i-1], n)
		build.SUBQ(n, left)
		build.MOVQ(operand.U32(1+i*loadBits), n)
		build.CMOVQGE(n, start)
		build.CMOVQGE(left, k)
		build.CMOVQGE(zeros[i], word)
	}

	// PDEP moves a one to the place of that zero, and gives nothing if there is none.
	build.MOVQ(operand.U32(1), n)
	build.SHLXQ(k, n, n)
	build.PDEPQ(word, n, n)
	build.TZCNTQ(n, n)
	emit.Jump(build.JCS, crowded)
	build.ADDQ(n, start)
	return start
}
