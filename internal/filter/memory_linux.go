package filter

import "golang.org/x/sys/unix"

// preferHugePages takes bytes that are all zero. It is only advice, and the
// filter works the same where the kernel declines it.
func preferHugePages(zeros []byte) {
	const hugePage = 2 << 20
	zeros = zeros[bytesTo(hugePage, zeros):]
	zeros = zeros[:len(zeros)&^(hugePage-1)]
	if unix.Madvise(zeros, unix.MADV_HUGEPAGE) == nil {
		// Memory that the heap has used before already has small pages.
		_ = unix.Madvise(zeros, unix.MADV_DONTNEED)
	}
}
