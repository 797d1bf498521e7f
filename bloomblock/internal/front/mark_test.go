package front

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

func TestTheGoldenFileSparesReadingItsTables(t *testing.T) {
	opts := Options{Prefixes: [][]byte{[]byte("user/"), []byte("order/")}}
	e := newTextEngine(t)
	e.addTable(7, "order/1", "other", "user/ann")
	e.addTable(300, "user/bo")
	path := filepath.Join(e.dir, FileName)
	golden := testenv.Golden(t, "testdata/v3/"+FileName, func() []byte {
		f, err := e.start(opts)
		check(t, errors.Join(err, f.Close()))
		file, err := os.ReadFile(path)
		check(t, err)
		return file
	})
	check(t, os.WriteFile(path, golden, 0o600))

	e.scans = 0
	f, err := e.start(opts)
	check(t, err)
	e.checkFindsAll(f)
	if found, err := f.Has([]byte("user/cy")); found || err != nil || e.scans != 0 {
		t.Errorf("an absent key: found %v, error %v, after reading %d tables", found, err, e.scans)
	}

	check(t, errors.Join(f.Save(t.Context()), f.Close()))
	again, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Equal(again, golden) {
		t.Error("the format has changed")
	}
}

func TestANewerMarkIsRefused(t *testing.T) {
	mark := encodeMark(&coverage{}, nil)
	mark[0]++
	if _, err := decodeMark(&coverage{}, mark); !errors.Is(err, fault.ErrNewerVersion) {
		t.Errorf("got %v, want ErrNewerVersion", err)
	}
}

func FuzzDecodeMark(f *testing.F) {
	covered := &coverage{comparerName: "text", prefixes: [][]byte{[]byte("user/")}}
	f.Add(encodeMark(covered, []identity{{number: 7, sizeBytes: 4096, proof: "\x01stamp"}}))
	f.Fuzz(func(t *testing.T, mark []byte) {
		files, err := decodeMark(covered, mark)
		if err == nil && (len(files) > len(mark)/minIdentityBytes || !bytes.Contains(mark, covered.encode())) {
			t.Errorf("took %d files from %x", len(files), mark)
		}
	})
}
