package filter

import "golang.org/x/sys/unix"

// preferHugePages takes bytes that are all zero. MADV_COLLAPSE acts once, and
// leaves no mark on the mapping. MADV_HUGEPAGE cannot be taken back, so it would
// go on applying to whatever the host next keeps there. The filter works the
// same where the kernel declines, as it does before Linux 6.1.
func preferHugePages(zeros []byte) {
	const hugePage = 2 << 20
	zeros = zeros[bytesTo(hugePage, zeros):]
	zeros = zeros[:len(zeros)&^(hugePage-1)]
	for i := 0; i < len(zeros); i += hugePage {
		zeros[i] = 0 // the kernel skips a range that has no page yet
	}
	_ = unix.Madvise(zeros, unix.MADV_COLLAPSE)
}
