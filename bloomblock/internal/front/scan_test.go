package front

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

var silent = Options{Logger: slog.New(slog.DiscardHandler)}

func TestAScanFollowsKeysOutOfATableThatVanishes(t *testing.T) {
	e := newTextEngine(t)
	e.addTable(1, "apple", "pear")
	e.addTable(2, strings.Split("abcdefghijklmnopqrstuvwxyz", "")...) // enough that the first pass is of the right size
	e.beforeKeys = func() {
		e.beforeKeys = nil
		e.addTable(3, e.live[1]...)
		delete(e.live, 1)
		check(t, os.Remove(e.path(1)))
	}
	f, err := e.start(silent)
	check(t, err)
	e.checkFindsAll(f)
	check(t, f.Close())
	if e.scans != 2 {
		t.Errorf("read %d tables, want 2", e.scans)
	}
}

func TestALostTableFailsTheScan(t *testing.T) {
	e := newTextEngine(t)
	e.addTable(1, "apple")
	check(t, os.Remove(e.path(1)))
	f, err := e.start(silent)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want ErrNotExist", err)
	}
	e.checkFindsAll(f)
	check(t, f.Close())
}

func TestAReaderThatPanicsFailsTheScan(t *testing.T) {
	e := newTextEngine(t)
	e.addTable(1, "apple")
	e.beforeKeys = func() { panic("an unknown codec") }
	f, err := e.start(silent)
	if err == nil {
		t.Error("the filter is trusted")
	}
	e.checkFindsAll(f)
	check(t, f.Close())
}

type countedReader struct {
	io.ReaderAt
	reads int
}

func (c *countedReader) ReadAt(dst []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(dst, offset)
}

func TestReadAheadGivesTheFilesBytesInFewReads(t *testing.T) {
	const blockBytes = 4000
	data := make([]byte, 4*readAheadBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it cannot fail
	file := &countedReader{ReaderAt: bytes.NewReader(data)}
	reader := NewReadAhead(file)
	read := func(offset, length int) {
		got := make([]byte, length)
		n, err := reader.ReadAt(got, int64(offset))
		want := data[offset:min(offset+length, len(data))]
		if !bytes.Equal(got[:n], want) || errors.Is(err, io.EOF) != (n < length) {
			t.Fatalf("%d bytes at %d: got %d, and %v", length, offset, n, err)
		}
	}

	for offset := 0; offset < len(data); offset += blockBytes {
		read(offset, blockBytes)
	}
	if file.reads > 6 {
		t.Errorf("reading in order took %d reads", file.reads)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		read(random.IntN(len(data)), 1+random.IntN(1<<random.IntN(20)))
	}
}
