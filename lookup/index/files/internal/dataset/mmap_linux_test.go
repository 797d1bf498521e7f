package dataset_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAWriteThroughAMappingIsAnotherVersion(t *testing.T) {
	p := localPlace(t)
	var system unix.Statfs_t
	check(t, unix.Statfs(p.root, &system))
	if system.Type == unix.TMPFS_MAGIC {
		t.Skip("a file system in memory never writes pages back")
	}

	p.write("a", []byte("one"))
	f, err := os.OpenFile(p.root+"/a", os.O_RDWR, 0)
	check(t, err)
	defer func() { check(t, f.Close()) }()
	mapped, err := unix.Mmap(int(f.Fd()), 0, 3, unix.PROT_WRITE, unix.MAP_SHARED)
	check(t, err)
	defer func() { check(t, unix.Munmap(mapped)) }()
	copy(mapped, "two")

	before, _ := p.list(t, "a")
	h, err := p.Open(t.Context(), before[0])
	check(t, err)
	defer h.Close()
	check(t, h.AwaitStable())

	copy(mapped, "six")
	if after, _ := p.list(t, "a"); after[0].Version == h.Version {
		t.Errorf("the version is still %s", h.Version)
	}
}
