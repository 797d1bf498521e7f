package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

const (
	rowBytes    = 16
	groupSlots  = 64
	bucketSlots = 128
	insertLanes = 3
)

// Offsets in a ribbon's body.
const (
	narrowOffset      = 0
	groupsOffset      = 4
	layersOffset      = 10
	ribbonHeaderBytes = 12
)

type ribbonData struct{ coefficientFactor, fingerprintFactor, cuts, mix operand.Mem }

func newRibbonData() ribbonData {
	return ribbonData{
		coefficientFactor: words("coefficientFactor", 0xa0761d6478bd642f),
		fingerprintFactor: words("fingerprintFactor", 0xe7037ed1a0b428db),
		cuts:              words("cuts", 0|17<<8|38<<16|bucketSlots<<24),
		mix:               words("mix", 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb),
	}
}

// rowOf gives the equation of the probe word in RDX.
func (d ribbonData) rowOf(coefficients, fingerprint reg.Register) {
	low := build.GP64()
	build.MULXQ(d.coefficientFactor, low, coefficients)
	build.XORQ(low, coefficients)
	build.ORQ(operand.U8(1), coefficients)
	build.MULXQ(d.fingerprintFactor, low, fingerprint)
	build.XORQ(low, fingerprint)
}

// lane is an equation under way, and the address of the row that it has reached.
type lane struct{ coefficients, fingerprint, at reg.Register }

// insertWords keeps several keys under way, because each step of one has to
// wait for a load whose address comes from the step before.
func (d ribbonData) insertWords() {
	emit.Function("insertWordsBMI", build.NOSPLIT, "func(rows *uint64, filled *uint8, words *uint64, count int, starts uint64) int",
		fmt.Sprintf("insertWordsBMI is insertWordsGo, for at least %d words.", insertLanes))
	next := emit.Load("words")
	placed := build.GP64()
	end := build.AllocLocal(8)
	build.XORQ(placed, placed)
	count := emit.Load("count")
	build.LEAQ(emit.Indexed(next, count, 8), count)
	build.MOVQ(count, end)

	// take starts the next word in a lane, at the row of its start slot.
	take := func(l lane) {
		build.MOVQ(emit.At(next, 0), reg.RDX)
		build.ADDQ(operand.U8(8), next)
		build.MULXQ(emit.Param("starts"), l.at, l.at)
		build.ANDQ(operand.U8(bucketSlots-1), l.at)
		build.SHLQ(operand.U8(4), l.at)
		build.ADDQ(emit.Param("rows"), l.at)
		d.rowOf(l.coefficients, l.fingerprint)
	}
	var lanes [insertLanes]lane
	for i := range lanes {
		lanes[i] = lane{coefficients: build.GP64(), fingerprint: build.GP64(), at: build.GP64()}
		take(lanes[i])
	}

	// There is a loop for each number of lanes, since they end one by one.
	label := func(name string, live, i int) string { return fmt.Sprintf("%s%dof%d", name, i, live) }
	for live := insertLanes; live > 0; live-- {
		for i, l := range lanes[:live] {
			build.Label(label("step", live, i))
			l.reduce(label("place", live, i))
		}
		emit.Jump(build.JMP, label("step", live, 0))

		for i, l := range lanes[:live] {
			build.Label(label("place", live, i))
			l.place(placed)
			if live == insertLanes { // there may be more words
				build.CMPQ(next, end)
				emit.Jump(build.JEQ, label("end", live, i))
				take(l)
				emit.Jump(build.JMP, label("step", live, (i+1)%live))
				build.Label(label("end", live, i))
			}

			// This lane has ended. The last takes its place, in the loop for one fewer.
			if i < live-1 {
				last := lanes[live-1]
				build.MOVQ(last.coefficients, l.coefficients)
				build.MOVQ(last.fingerprint, l.fingerprint)
				build.MOVQ(last.at, l.at)
			}
			if live > 1 {
				emit.Jump(build.JMP, label("step", live-1, 0))
			}
		}
	}
	build.Label("done")
	build.Store(placed, build.ReturnIndex(0))
	build.RET()
}

// reduce takes one step, unless the slot is empty or the equation vanishes.
func (l lane) reduce(empty string) {
	t := reg.RDX
	build.MOVQ(emit.At(l.at, 0), t)
	build.TESTQ(t, t)
	emit.Jump(build.JZ, empty)
	build.XORQ(emit.At(l.at, 8), l.fingerprint)
	build.XORQ(t, l.coefficients)
	emit.Jump(build.JZ, "done")
	build.TZCNTQ(l.coefficients, t)
	build.SHRXQ(t, l.coefficients, l.coefficients)
	build.ADDQ(t, t)
	build.LEAQ(emit.Indexed(l.at, t, 8), l.at)
}

// place stores the equation in the empty row that it has reached, and notes that
// row's slot in filled.
func (l lane) place(placed reg.Register) {
	build.MOVQ(l.coefficients, emit.At(l.at, 0))
	build.MOVQ(l.fingerprint, emit.At(l.at, 8))
	build.MOVQ(l.at, reg.RDX)
	build.SUBQ(emit.Param("rows"), reg.RDX)
	build.SHRQ(operand.U8(4), reg.RDX)
	build.MOVQ(emit.Param("filled"), l.at)
	build.MOVB(reg.DL, emit.Indexed(l.at, placed, 1))
	build.INCQ(placed)
}

// solveColumns keeps eight columns' states in registers, and goes through a
// group's rows from the last to the first.
func solveColumns() {
	emit.Function("solveColumnsBMI", build.NOSPLIT, "func(state, rows *uint64, column uint64)",
		"solveColumnsBMI is solveGroupGo for the eight columns from column on, whose state it is given.")
	var columns [8]reg.Register
	state := emit.Load("state")
	for i := range columns {
		columns[i] = build.GP64()
		build.MOVQ(emit.At(state, 8*i), columns[i])
	}
	at := emit.Load("rows")
	column := emit.Load("column")
	build.ADDQ(operand.U32(groupSlots*rowBytes), at)

	build.Label("slot")
	build.SUBQ(operand.U8(rowBytes), at)
	ignored := build.GP64() // the later slots that the equation does not select
	want := build.GP64()
	t := build.GP64()
	build.MOVQ(emit.At(at, 0), ignored)
	build.SHRQ(operand.U8(1), ignored)
	build.NOTQ(ignored)
	build.SHRXQ(column, emit.At(at, 8), want)
	for _, s := range columns {
		// s = s<<1 | the parity of the selected slots and the wanted bit
		build.ANDNQ(s, ignored, t)
		build.POPCNTQ(t, t)
		build.XORQ(want, t)
		build.SHRQ(operand.U8(1), want)
		build.ANDL(operand.U8(1), t.As32())
		build.LEAQ(emit.Indexed(t, s, 2), s)
	}
	build.CMPQ(at, emit.Param("rows"))
	emit.Jump(build.JNE, "slot")

	state = emit.Load("state")
	for i, s := range columns {
		build.MOVQ(s, emit.At(state, 8*i))
	}
	build.RET()
}
