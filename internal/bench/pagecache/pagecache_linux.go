package pagecache

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

func evict(f *os.File) error {
	// Dirty pages, such as those of a store just copied, cannot be dropped.
	// If this fails, the count afterwards shows it.
	_ = unix.Fdatasync(int(f.Fd()))
	return os.NewSyscallError("fadvise", unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
}

func residentPages(f *os.File) (resident, total int64, err error) {
	info, err := f.Stat()
	if err != nil {
		return 0, 0, err
	}
	// A window fits the address space of a 32-bit machine.
	const windowBytes = 256 << 20
	for offset := int64(0); offset < info.Size(); offset += windowBytes {
		pages, err := pageStates(f, offset, int(min(windowBytes, info.Size()-offset)))
		if err != nil {
			return 0, 0, err
		}
		for _, state := range pages {
			resident += int64(state & 1)
		}
		total += int64(len(pages))
	}
	return resident, total, nil
}

// pageStates maps part of a file, which by itself loads nothing, to ask
// mincore about it.
func pageStates(f *os.File, offset int64, sizeBytes int) ([]byte, error) {
	mapped, err := unix.Mmap(int(f.Fd()), offset, sizeBytes, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	defer func() { _ = unix.Munmap(mapped) }()
	pages := make([]byte, (sizeBytes+os.Getpagesize()-1)/os.Getpagesize())
	_, _, errno := unix.Syscall(unix.SYS_MINCORE,
		uintptr(unsafe.Pointer(&mapped[0])), uintptr(sizeBytes), uintptr(unsafe.Pointer(&pages[0])))
	if errno != 0 {
		return nil, os.NewSyscallError("mincore", errno)
	}
	return pages, nil
}
