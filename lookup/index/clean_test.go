package index_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

var noGrace = store.CleanOptions{Grace: -1}

// addFiles commits a file for each name, which is also its one key.
func addFiles(t *testing.T, x *index.Index, names ...string) (files []hostFile) {
	for _, name := range names {
		f := hostFile{index.File{Name: name, Version: "1"}, map[int64][]string{0: {name}}}
		commit(t, x, f)
		files = append(files, f)
	}
	return files
}

func wantWhole(t *testing.T, mem *storagetest.Mem, files []hostFile) {
	t.Helper()
	x := open(t, mem, exact)
	if faults, err := x.Verify(t.Context(), store.VerifyOptions{}); err != nil || len(faults) > 0 {
		t.Fatalf("faults %v, error %v", faults, err)
	}
	v := viewOf(t, x, files...)
	for _, f := range files {
		if got := lookUp(t, v, f.Name); len(got) != 1 {
			t.Errorf("%s has the candidates %v", f.Name, got)
		}
	}
}

func TestCleanRemovesOnlyReplacedFilters(t *testing.T) {
	mem := storagetest.NewMem()
	x := open(t, mem, exact)
	files := addFiles(t, x, "a", "b", "c", "d")
	waiting, err := x.Clean(t.Context(), store.CleanOptions{})
	wantNoError(t, err)
	removed, err := x.Clean(t.Context(), noGrace)
	wantNoError(t, err)
	if waiting.Files != 0 || waiting.Waiting == 0 || removed.Files != waiting.Waiting || removed.Waiting != 0 {
		t.Errorf("within the grace %+v, and then %+v", waiting, removed)
	}
	wantWhole(t, mem, files)
}

func TestCleanKeepsWhatARestoredManifestHasNotHeardOf(t *testing.T) {
	mem := storagetest.NewMem()
	writer := open(t, mem, exact)
	files := addFiles(t, writer, "a")
	backup := mem.Bytes(storagetest.ManifestName)
	files = append(files, addFiles(t, writer, "b", "c", "d")...)
	newest, names := mem.Bytes(storagetest.ManifestName), mem.Names()

	mem.Put(storagetest.ManifestName, backup)
	x := open(t, mem, exact)
	if _, err := x.Clean(t.Context(), noGrace); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("got %v, want ErrDamaged", err)
	}
	_, err := x.Clean(t.Context(), noGrace)
	wantNoError(t, err)
	if left := mem.Names(); !slices.Equal(left, names) {
		t.Errorf("of %q, these are left: %q", names, left)
	}
	mem.Put(storagetest.ManifestName, newest)
	wantWhole(t, mem, files)
}

func TestACommitOnAFullDiskFreesTheRetiredFiltersFirst(t *testing.T) {
	disk := storagetest.NewDisk()
	x, err := index.Open(t.Context(), storagetest.DirOn(disk.Mount(nil), "index"), index.Options{Create: true})
	storagetest.Must(t, err)
	defer func() { _ = x.Close() }()
	addFile := func(name string, keys int) {
		batch := x.NewBatch(t.Context())
		storagetest.Must(t, batch.Add(index.File{Name: name, Version: "1"}, func(add func(int64, []byte) error) error {
			for i := range keys {
				if err := add(0, fmt.Append(nil, name, i)); err != nil {
					return err
				}
			}
			return nil
		}))
		storagetest.Must(t, batch.Commit(t.Context()))
	}
	addFile("a", 2000)
	addFile("b", 2000) // which retires the filter of a
	disk.Fill()
	addFile("c", 100)
	if files := x.Files(); len(files) != 3 {
		t.Errorf("the index has %v", files)
	}
}
