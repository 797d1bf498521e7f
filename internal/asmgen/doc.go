// Package asmgen holds the generators of the project's assembly: filter, routing,
// slab and words, each for the package of its name. It is a module of its own so that
// avo stays out of users' builds. Run "go generate ./..." here to write the
// assembly again.
//
// A generator is a program in which each call of an instruction, such as
// build.ADDQ, appends it to the function being written. Operands are in the order
// of Go's assembler, with the destination last. build.GP64 and build.YMM return
// virtual registers, which avo assigns to real ones. A Go loop is unrolled, and a
// Go function is written in line; a loop of the assembly is a label and a jump.
// MULXQ takes one factor from RDX, which is why that register is often named.
//
// Read a kernel beside its Go twin, which its first comment names.
package asmgen
