package slab

import "unsafe"

// allocateRows returns zeroed memory in which no row of a power-of-two size
// straddles more cache lines than it must.
func allocateRows(sizeBytes int) []byte {
	const align = maxWidth / 8
	memory := make([]byte, sizeBytes+align)
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % align)
	rows := memory[skip : skip+sizeBytes]
	adviseHugePages(rows)
	return rows
}
