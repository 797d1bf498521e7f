// Command filter generates the amd64 kernels of internal/filter. That package's
// tests compare each with its Go twin, and so check the constants repeated here.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"

	"github.com/skipstone/skipstone/internal/asmgen/emit"
)

//go:generate go run . -out ../../filter/asm_amd64.s -stubs ../../filter/asm_amd64.go -pkg filter

func main() {
	build.ConstraintExpr("!purego")
	blocked := newBlockedData()
	blocked.probe()
	blocked.probeKey()
	blocked.fill()
	ribbon := newRibbonData()
	ribbon.probe()
	ribbon.insertWords()
	solveColumns()
	prefetch()
	prefetchGroups()
	build.Generate()
}

// words declares read-only data.
func words(name string, values ...uint64) operand.Mem {
	data := build.GLOBL(name, build.RODATA|build.NOPTR)
	for i, v := range values {
		build.DATA(8*i, operand.U64(v))
	}
	return data
}

// vector declares 32 bytes of read-only data that repeat one word.
func vector(name string, word uint64) operand.Mem { return words(name, word, word, word, word) }

func prefetch() {
	emit.Function("prefetch", build.NOSPLIT, "func(p *byte)", "prefetch asks for the cache line of p, and does not wait for it.")
	build.PREFETCHT0(operand.Mem{Base: emit.Load("p")})
	build.RET()
}

func prefetchGroups() {
	emit.Function("prefetchGroups", build.NOSPLIT, "func(cut, first *byte, groupBytes uint64)",
		"prefetchGroups asks for a cut, and for eight columns of two adjacent groups.")
	build.PREFETCHT0(operand.Mem{Base: emit.Load("cut")})
	first := emit.Load("first")
	groupBytes := emit.Load("groupBytes")
	for _, end := range []int{0, 63} {
		build.PREFETCHT0(emit.At(first, end))
		build.PREFETCHT0(operand.Mem{Base: first, Index: groupBytes, Scale: 1, Disp: end})
	}
	build.RET()
}
