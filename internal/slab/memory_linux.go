package slab

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePageBytes = 2 << 20

// adviseHugePages asks for huge pages under the rows. With small ones, every
// row of a large slab costs a page walk as well as a cache miss.
func adviseHugePages(rows []byte) {
	skip := int(-uintptr(unsafe.Pointer(&rows[0])) % hugePageBytes)
	if len(rows) < skip+hugePageBytes || os.Getenv("NOHUGE") != "" {
		return
	}
	pages := rows[skip:][:(len(rows)-skip)&^(hugePageBytes-1)]
	// Advice only: a kernel that declines leaves the rows correct.
	if unix.Madvise(pages, unix.MADV_HUGEPAGE) == nil {
		// Reused heap already has small pages. It is all zero, so dropping
		// them loses nothing.
		_ = unix.Madvise(pages, unix.MADV_DONTNEED)
	}
}
