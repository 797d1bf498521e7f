//go:build !amd64 || purego

package filter

// The kernels below stand in for the assembly so that calls to it compile.
// These constants keep them from being called.
const hasKernels, hasAVX2 = false, false

func probeBlockedAVX2(*byte, int, uint64) bool { return true }

func probeBlockedKeyAVX2(*saltedBody, *byte, int) bool { return true }

func fillBlockedAVX2(*byte, int, uint64, *uint64, int) {}

func probeRibbonAVX2(*byte, int, uint64, uint64) (passes, decided bool) { return true, false }

func insertWordsBMI(*uint64, *uint8, *uint64, int, uint64) int { return 0 }

func solveColumnsBMI(*uint64, *uint64, uint64) {}

func prefetch(*byte) {}

func prefetchGroups(_, _ *byte, _ uint64) {}
