//go:build !purego

package filter

import (
	"golang.org/x/sys/cpu"
)

const hasKernels = true

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
