// Package emit has the shorthands for avo that all the generators use.
package emit

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Function starts a function that lets none of its pointers escape. doc is the
// comment of its Go declaration, a line at a time.
func Function(name string, attributes attr.Attribute, signature string, doc ...string) {
	build.TEXT(name, attributes, signature)
	build.Doc(doc...)
	build.Pragma("noescape")
}

// Load loads a parameter into a new register.
func Load(param string) reg.Register { return build.Load(build.Param(param), build.GP64()) }

// Param returns a parameter's place on the stack, for use without a register.
func Param(name string) operand.Mem { return Address(build.Param(name)) }

// Result returns a named result's place on the stack.
func Result(name string) operand.Mem { return Address(build.Return(name)) }

// Address returns the place of a parameter, a result or a field. It panics if
// there is none, which is a mistake in the generator.
func Address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// Jump emits a jump instruction, such as build.JNZ, to a label.
func Jump(instruction func(operand.Op), label string) { instruction(operand.LabelRef(label)) }

// Copy moves an operand into a new register.
func Copy(op operand.Op) reg.GPVirtual {
	r := build.GP64()
	build.MOVQ(op, r)
	return r
}

// Zero returns a new register that holds zero.
func Zero() reg.GPVirtual {
	r := build.GP64()
	build.XORL(r.As32(), r.As32())
	return r
}

// At is the memory at base + offset.
func At(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

// Indexed is the memory at base + index × scale.
func Indexed(base, index reg.Register, scale uint8) operand.Mem {
	return operand.Mem{Base: base, Index: index, Scale: scale}
}
