package pagecache

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

const testPages = 65

func folder(t *testing.T) (dir, file string) {
	dir = t.TempDir()
	file = filepath.Join(dir, "segments", "a")
	if err := os.Mkdir(filepath.Dir(file), 0o777); err != nil {
		t.Fatal(err)
	}
	for path, size := range map[string]int{file: (testPages-1)*os.Getpagesize() + 1, filepath.Join(dir, "empty"): 0} {
		if err := os.WriteFile(path, make([]byte, size), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir, file
}

func wantResident(t *testing.T, dir string, want int64) {
	t.Helper()
	if resident, total, err := Resident(dir); err != nil || resident != want || total != testPages {
		t.Fatalf("%d of %d pages are resident (%v), want %d of %d", resident, total, err, want, testPages)
	}
}

func TestDropAndFill(t *testing.T) {
	dir, _ := folder(t)
	wantResident(t, dir, testPages)
	if err := Drop(dir); err != nil {
		wantResident(t, dir, testPages)
		t.Skipf("this file system keeps its pages: %v", err)
	}
	wantResident(t, dir, 0)
	if err := Fill(dir); err != nil {
		t.Fatal(err)
	}
	wantResident(t, dir, testPages)
}

// The kernel accepts the advice for a mapped page, and ignores it.
func TestDropReportsPagesThatStay(t *testing.T) {
	dir, file := folder(t)
	f, err := os.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	mapped, err := unix.Mmap(int(f.Fd()), 0, os.Getpagesize(), unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(mapped) }()
	if Drop(dir) == nil {
		t.Fatal("Drop confirmed a file that is still in memory")
	}
}
