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
	pendingBytes = 80
	// fewProbes wait on the latency of memory, and more on its throughput.
	fewProbes = 8
)

func table(base reg.Register) func(string) operand.Mem {
	return record(base, "buckets", "remainders", "numbers", "valueBits", "heads", "", "", "data")
}

// pending is what each pass over the probes leaves for the next. The first gives the
// table, the page's head, the bucket and slot, and the lowest matching value. The second
// gives the page's data, the entries before the bucket, and the bit at which its unary
// code starts. The third gives the bit at which the slot's values start, and their count.
type pending = func(string) operand.Mem

func probe() {
	function("probeBMI", "func(probes *byte, count int) (found, unsure uint64)",
		"probeBMI is runProbesGo for 1 to maxProbes probes. Each pass over them prefetches for the next.",
		"It is unsure of those in a wide page or a crowded bucket or slot.")
	frame := build.AllocLocal(maxProbes * pendingBytes)
	state, unsure, i := build.GP64(), zero(), build.GP64()
	count, _ := build.Param("count").Resolve()
	p := record(state, "table", "head", "bucket", "slot", "lowest", "data", "before", "from", "values", "count")
	pass := func(label string, step func()) {
		build.XORL(i.As32(), i.As32())
		build.LEAQ(frame, state)
		build.Label(label)
		step()
		build.ADDQ(operand.U8(pendingBytes), state)
		build.INCQ(i)
		build.CMPQ(i, count.Addr)
		jump(build.JB, label)
	}

	probes := load("probes")
	pass("locate", func() {
		locate(probes, p)
		build.ADDQ(operand.U8(16), probes)
	})
	pass("bucket", func() { findBucket(p, count.Addr, func() { build.BTSQ(i, unsure) }) })
	pass("slot", func() {
		findSlot(p, "crowded")
		build.Label("slotted")
	})
	found := zero()
	pass("test", func() {
		matched := test(p)
		build.SHLXQ(i, matched, matched)
		build.ORQ(matched, found)
	})
	build.Store(found, build.Return("found"))
	build.Store(unsure, build.Return("unsure"))
	build.RET()

	build.Label("crowded")
	build.BTSQ(i, unsure)
	build.MOVQ(operand.U32(0), p("values"))
	jump(build.JMP, "slotted")
}

func locate(probe reg.Register, p pending) {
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
	build.PREFETCHT0(at(head, 0))
	build.MOVQ(head, p("head"))
	build.MOVQ(bucket, p("bucket"))
}

func findBucket(p pending, probes operand.Op, onWidePage func()) {
	t, head, bucket := table(copyOf(p("table"))), copyOf(p("head")), copyOf(p("bucket"))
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

	build.Comment("The slot's values lie near its share of the bucket's. The guess saves a wait, and costs a cache line.")
	build.CMPQ(probes, operand.U8(fewProbes))
	jump(build.JA, "guessed")
	build.SUBQ(before, after)
	build.IMULQ(p("slot"), after)
	build.SHRQ(operand.U8(6), after)
	build.ADDQ(before, after)
	build.IMULQ(t("valueBits"), after)
	build.SHRQ(operand.U8(3), after)
	build.PREFETCHT0(indexed(data, after, 1).Offset(-24))
	build.PREFETCHT0(indexed(data, after, 1).Offset(40))
	build.Label("guessed")
}

func findSlot(p pending, crowded string) {
	data, first := copyOf(p("data")), slotStart(p, crowded)
	count := copyOf(p("from"))
	build.ADDQ(first, count)
	count = bitsAt(data, count)
	build.NOTQ(count)
	build.TZCNTQ(count, count)
	build.CMPQ(count, operand.U8(testedValues))
	jump(build.JA, crowded)
	build.MOVQ(count, p("count"))

	t := table(copyOf(p("table")))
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
	build.PREFETCHT0(indexed(data, first, 1))
	build.PREFETCHT0(indexed(data, first, 1).Offset(15))
}

// test returns 1 if the slot has a matching value, and otherwise 0.
func test(p pending) reg.Register {
	t := table(copyOf(p("table")))
	data, bit, width, matches := copyOf(p("data")), copyOf(p("values")), copyOf(t("valueBits")), zero()
	build.LEAQ(indexed(bit, width, testedValues), bit)
	for range testedValues {
		build.SUBQ(width, bit)
		value := bitsAt(data, bit)
		build.BZHIQ(width, value, value)
		build.SUBQ(p("lowest"), value)
		build.CMPQ(value, t("numbers"))
		build.ADCQ(matches, matches)
	}
	matched := zero()
	build.BZHIQ(copyOf(p("count")), matches, matches)
	build.SETNE(matched.As8())
	return matched
}

// slotStart returns how far into its bucket's unary code the slot starts.
func slotStart(p pending, crowded string) reg.Register {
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
