// Command filter generates the amd64 kernels of internal/filter. That package's
// tests compare each with its Go twin, and so check the constants repeated here.
package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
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

func function(name, signature string, doc ...string) {
	build.TEXT(name, build.NOSPLIT, signature)
	build.Doc(doc...)
	build.Pragma("noescape")
}

func load(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func address(param string) operand.Mem { return resolve(build.Param(param)) }

func resultAddress(name string) operand.Mem { return resolve(build.Return(name)) }

func resolve(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// words declares read-only data.
func words(name string, values ...uint64) operand.Mem {
	data := build.GLOBL(name, build.RODATA|build.NOPTR)
	for i, v := range values {
		build.DATA(8*i, operand.U64(v))
	}
	return data
}

func constant(value uint64) reg.Register {
	r := build.GP64()
	build.MOVQ(operand.U64(value), r)
	return r
}

func vector(name string, word uint64) operand.Mem { return words(name, word, word, word, word) }

func jump(op func(operand.Op), label string) { op(operand.LabelRef(label)) }

func prefetch() {
	function("prefetch", "func(p *byte)", "prefetch asks for the cache line of p, and does not wait for it.")
	build.PREFETCHT0(operand.Mem{Base: load("p")})
	build.RET()
}

func prefetchGroups() {
	function("prefetchGroups", "func(cut, first *byte, groupBytes uint64)",
		"prefetchGroups asks for a cut, and for eight columns of two adjacent groups.")
	build.PREFETCHT0(operand.Mem{Base: load("cut")})
	first, groupBytes := load("first"), load("groupBytes")
	for _, end := range []int{0, 63} {
		build.PREFETCHT0(operand.Mem{Base: first, Disp: end})
		build.PREFETCHT0(operand.Mem{Base: first, Index: groupBytes, Scale: 1, Disp: end})
	}
	build.RET()
}
