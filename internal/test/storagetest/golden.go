package storagetest

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

// CopyOf returns a storage with the files under a directory.
func CopyOf(t testing.TB, dir string) *Mem {
	t.Helper()
	mem, files := NewMem(), os.DirFS(dir)
	Must(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		mem.Put(name, data)
		return err
	}))
	return mem
}

// Golden returns a copy of the fixture in a directory. If [testenv.ShouldWrite] says
// so, it first makes that from what write stores.
func Golden(t testing.TB, dir string, write func(*Mem)) *Mem {
	t.Helper()
	if testenv.ShouldWrite(dir) {
		mem := NewMem()
		write(mem)
		files := fstest.MapFS{}
		for _, name := range mem.Names() {
			files[name] = &fstest.MapFile{Data: mem.Bytes(name)}
		}
		Must(t, os.CopyFS(dir, files))
	}
	return CopyOf(t, dir)
}
