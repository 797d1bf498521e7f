package storagetest

import (
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/lookup/storage"
)

func TestDirConforms(t *testing.T) {
	Conformance(t, func(t *testing.T) func() storage.Storage {
		path := filepath.Join(t.TempDir(), "not", "made", "yet")
		return func() storage.Storage { return storage.Dir(path) }
	})
}

func TestCountedMemConforms(t *testing.T) {
	Conformance(t, func(*testing.T) func() storage.Storage {
		mem := NewMem()
		return func() storage.Storage { return Count(mem) }
	})
}

func TestCounterFiltersByNameAndCall(t *testing.T) {
	c := Count(NewMem())
	Must(t, WriteFile(t.Context(), c, "segments/a", Noise(10)))
	Must(t, WriteFile(t.Context(), c, "filters/b", Noise(20)))
	_, err := ReadRange(t.Context(), c, "filters/b", 0, 7)
	Must(t, err)
	got := [...]int64{int64(c.Calls("segments/")), int64(c.Calls("", Open, Read)), c.Bytes("", Write), c.Bytes("filters/", Read)}
	if want := [...]int64{4, 2, 30, 7}; got != want {
		t.Errorf("counted %v, want %v", got, want)
	}
	c.Reset()
	if c.Calls("") != 0 {
		t.Error("calls outlived Reset")
	}
}
