//go:build !purego

package routing

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/cpu"
)

var (
	hasBMI      = cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT
	hasFastPDEP = hasBMI && !emulatesPDEP(processorSignature())
	kernel      = chooseKernels()
)

// emulatesPDEP is true of AMD and Hygon before Zen 3, where the instruction is
// microcode that takes hundreds of cycles.
func emulatesPDEP(vendor, version uint32) bool {
	const zen3 = 0x19
	family := version>>8&0xf + version>>20&0xff
	name := string(le.AppendUint32(nil, vendor))
	return (name == "Auth" || name == "Hygo") && family < zen3
}

// runProbes returns a mask of the probes that have a match.
func runProbes(probes []probe) uint64 {
	if !hasFastPDEP || len(probes) == 0 {
		return runProbesGo(probes)
	}
	found, unsure := probeBMI((*byte)(unsafe.Pointer(&probes[0])), len(probes))

	// The assembly leaves the rare, crowded cases to Go.
	found &^= unsure
	for ; unsure != 0; unsure &= unsure - 1 {
		i := bits.TrailingZeros64(unsure)
		if probes[i].matches() {
			found |= 1 << i
		}
	}
	return found
}

// chooseKernels wraps the assembly, which takes no empty slice, and takes a struct
// as a pointer to its first field.
func chooseKernels() kernels {
	if !hasBMI {
		return goKernels
	}
	return kernels{
		unpackSlots: func(entries []entry, unary []byte, slot uint64) {
			if len(entries) > 0 {
				unpackSlotsBMI(&entries[0].hash, len(entries), &unary[0], slot)
			}
		},
		join: func(j *joiner, entries []entry, values []byte) int {
			if len(entries) == 0 {
				return 0
			}
			return joinBMI(&j.valueBits, &entries[0].hash, len(entries), &values[0])
		},
		interleave: interleaveAMD64,
		split: func(s *splitter, dst []field, entries []entry) int {
			if len(entries) == 0 {
				return 0
			}
			return splitBMI(&s.slots, &dst[:len(entries)][0].key, &entries[0].hash, len(entries))
		},
		packValues: func(dst []byte, fields []field, width uint64) {
			if len(fields) > 0 {
				packValuesBMI(&dst[0], &fields[0].key, len(fields), width)
			}
		},
		packRests: func(dst []byte, bit uint64, fields []field) uint64 {
			if len(fields) == 0 {
				return bit
			}
			return packRestsBMI(&dst[0], bit, &fields[0].key, len(fields))
		},
		packSlots: func(zeros []byte, fields []field, ends *bucketEnds) {
			if len(fields) > 0 {
				packSlotsBMI(&zeros[0], &fields[0].key, len(fields), &ends[0])
			}
		},
	}
}

// interleaveAMD64 leaves the last entry of each side to Go, because the assembly
// reads one entry ahead.
func interleaveAMD64(dst, a, b []entry) (i, j int) {
	if len(a) > 1 && len(b) > 1 && len(dst) > 0 {
		i, j = interleaveCMOV(&dst[0].hash, len(dst), &a[0].hash, len(a)-1, &b[0].hash, len(b)-1)
	}
	moreA, moreB := interleaveGo(dst[i+j:], a[i:], b[j:])
	return i + moreA, j + moreB
}
