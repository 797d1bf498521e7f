package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
)

// Conformance checks what a store relies on. Each call of place makes a new,
// empty location, and returns a function that connects to it afresh, as another
// process would.
func Conformance(t *testing.T, place func(t *testing.T) (connect func() storage.Storage)) {
	for _, c := range []struct {
		name string
		run  func(*testing.T, func() storage.Storage)
	}{
		{"Empty", checkEmpty},
		{"Ranges", checkRanges},
		{"LargeFile", checkLargeFile},
		{"UploadIsAllOrNothing", checkUploadIsAllOrNothing},
		{"ListAndDelete", checkListAndDelete},
		{"Directories", checkDirectories},
		{"Swap", checkSwap},
		{"RacingSwaps", checkRacingSwaps},
		{"Cancelled", checkCancelled},
	} {
		t.Run(c.name, func(t *testing.T) { c.run(t, place(t)) })
	}
}

// Must ends the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError fails the test unless err matches want, which may be nil.
func WantError(t testing.TB, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

// Noise returns n bytes that depend only on n.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8), byte(n >> 16)}).Read(data)
	return data
}

// WriteFile stores a whole file.
func WriteFile(ctx context.Context, s storage.Storage, name string, data []byte) error {
	u, err := s.Create(ctx, name)
	if err != nil {
		return err
	}
	if _, err = u.Write(data); err == nil {
		err = u.Commit(ctx)
	}
	return errors.Join(err, u.Abort())
}

// ReadRange opens a file for one read.
func ReadRange(ctx context.Context, s storage.Storage, name string, off int64, n int) ([]byte, error) {
	f, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	data := make([]byte, n)
	return data, errors.Join(f.ReadAt(ctx, data, off), f.Close())
}

func wantNames(t *testing.T, s storage.Storage, dir string, want ...string) []storage.FileInfo {
	t.Helper()
	files, err := s.List(t.Context(), dir)
	Must(t, err)
	slices.SortFunc(files, func(a, b storage.FileInfo) int { return strings.Compare(a.Name, b.Name) })
	if !slices.EqualFunc(files, want, func(f storage.FileInfo, name string) bool { return f.Name == name }) {
		t.Fatalf("%s holds %v, want %v", dir, files, want)
	}
	return files
}

func checkEmpty(t *testing.T, connect func() storage.Storage) {
	ctx, s := t.Context(), connect()
	for _, known := range []storage.Version{"", `"1"`} {
		_, _, err := s.ReadManifest(ctx, known)
		WantError(t, "manifest", err, fs.ErrNotExist)
	}
	_, err := ReadRange(ctx, s, "segments/none", 0, 1)
	WantError(t, "read", err, fs.ErrNotExist)
	wantNames(t, s, "segments")
	WantError(t, "delete", s.Delete(ctx, "segments/none"), nil)
}

func checkRanges(t *testing.T, connect func() storage.Storage) {
	const size = 10_000
	ctx, data := t.Context(), Noise(size)
	Must(t, WriteFile(ctx, connect(), "segments/a", data))
	Must(t, WriteFile(ctx, connect(), "segments/empty", nil))
	f, err := connect().Open(ctx, "segments/a")
	Must(t, err)

	var readers sync.WaitGroup
	for _, r := range [][2]int{{0, size}, {0, 1}, {size - 1, 1}, {4095, 4098}, {17, 0}, {size, 0}} {
		readers.Go(func() {
			off, n := r[0], r[1]
			got := make([]byte, n+1)
			if err := f.ReadAt(ctx, got[:n], int64(off)); err != nil || !bytes.Equal(got[:n], data[off:off+n]) || got[n] != 0 {
				t.Errorf("%d bytes at %d are wrong; error %v", n, off, err)
			}
		})
	}
	readers.Wait()
	for _, r := range [][2]int64{{0, size + 1}, {size - 1, 2}, {size, 1}, {1 << 40, 1}} {
		WantError(t, fmt.Sprint("past the end ", r), f.ReadAt(ctx, make([]byte, r[1]), r[0]), io.ErrUnexpectedEOF)
	}
	if f.ReadAt(ctx, make([]byte, 1), -1) == nil {
		t.Error("read at a negative offset")
	}
	Must(t, f.Close())
	_, err = ReadRange(ctx, connect(), "segments/empty", 0, 1)
	WantError(t, "empty file", err, io.ErrUnexpectedEOF)
}

func checkLargeFile(t *testing.T, connect func() storage.Storage) {
	ctx, data := t.Context(), Noise(11<<20+13)
	u, err := connect().Create(ctx, "segments/large")
	Must(t, err)
	var scratch []byte // reused, as a writer may not keep it
	for piece := range slices.Chunk(data, 700_001) {
		scratch = append(scratch[:0], piece...)
		if n, err := u.Write(scratch); err != nil || n != len(piece) {
			t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
		}
	}
	clear(scratch)
	Must(t, u.Commit(ctx))
	got, err := ReadRange(ctx, connect(), "segments/large", 0, len(data))
	if err != nil || !bytes.Equal(got, data) {
		t.Errorf("the file came back changed; error %v", err)
	}
}

func checkUploadIsAllOrNothing(t *testing.T, connect func() storage.Storage) {
	ctx, s := t.Context(), connect()
	kept, err := s.Create(ctx, "segments/kept")
	Must(t, err)
	dropped, err := s.Create(ctx, "segments/dropped")
	Must(t, err)
	for _, u := range []storage.Upload{kept, dropped} {
		_, err = u.Write([]byte("data"))
		Must(t, err)
	}
	_, err = ReadRange(ctx, connect(), "segments/kept", 0, 1)
	WantError(t, "before the commit", err, fs.ErrNotExist)

	Must(t, kept.Commit(ctx))
	for _, u := range []storage.Upload{kept, dropped} {
		Must(t, u.Abort())
		Must(t, u.Abort())
		if _, err := u.Write([]byte("more")); err == nil {
			t.Error("a finished upload took more bytes")
		}
		WantError(t, "commit of a finished upload", u.Commit(ctx), fault.ErrClosed)
	}
	wantNames(t, connect(), "segments", "segments/kept")
}

func checkListAndDelete(t *testing.T, connect func() storage.Storage) {
	ctx, s := t.Context(), connect()
	for _, name := range []string{"segments/a", "segments/b c+d%20", "segments/deeper/c", "segments2/d", "filters/e"} {
		Must(t, WriteFile(ctx, s, name, []byte(name)))
	}
	for _, f := range wantNames(t, connect(), "segments", "segments/a", "segments/b c+d%20") {
		if f.SizeBytes != int64(len(f.Name)) || time.Since(f.ModTime).Abs() > 5*time.Minute {
			t.Errorf("%s is listed with %d bytes, written at %v", f.Name, f.SizeBytes, f.ModTime)
		}
	}
	for range 2 {
		Must(t, s.Delete(ctx, "segments/b c+d%20"))
	}
	wantNames(t, connect(), "segments", "segments/a")
	_, err := ReadRange(ctx, connect(), "segments/b c+d%20", 0, 1)
	WantError(t, "deleted file", err, fs.ErrNotExist)
}

// A directory comes with its first file, whenever that is written.
func checkDirectories(t *testing.T, connect func() storage.Storage) {
	ctx, s := t.Context(), connect()
	_, err := s.SwapManifest(ctx, "", []byte("one"))
	Must(t, err)
	for _, dir := range []string{"segments", "filters", "checkpoints"} {
		wantNames(t, connect(), dir)
		Must(t, WriteFile(ctx, s, dir+"/a", []byte(dir)))
		wantNames(t, connect(), dir, dir+"/a")
		if got, err := ReadRange(ctx, connect(), dir+"/a", 0, len(dir)); err != nil || string(got) != dir {
			t.Errorf("%s/a holds %q; error %v", dir, got, err)
		}
	}
}

func checkSwap(t *testing.T, connect func() storage.Storage) {
	ctx, a, b := t.Context(), connect(), connect()
	_, err := a.SwapManifest(ctx, `"1"`, []byte("zero"))
	WantError(t, "replacing a manifest that is not there", err, storage.ErrConflict)
	first, err := a.SwapManifest(ctx, "", []byte("one"))
	Must(t, err)
	_, err = b.SwapManifest(ctx, "", []byte("uno"))
	WantError(t, "creating it again", err, storage.ErrConflict)
	_, _, err = b.ReadManifest(ctx, first)
	WantError(t, "reading the known version", err, storage.ErrUnchanged)

	// The same length, and straight away: neither size nor time tells them apart.
	second, err := b.SwapManifest(ctx, first, []byte("two"))
	Must(t, err)
	_, err = a.SwapManifest(ctx, first, []byte("dos"))
	WantError(t, "replacing an old version", err, storage.ErrConflict)
	for _, known := range []storage.Version{"", first} {
		if data, version, err := a.ReadManifest(ctx, known); string(data) != "two" || version != second {
			t.Errorf("read %q, version %s, error %v; want two, version %s", data, version, err, second)
		}
	}
}

// checkRacingSwaps has several writers add to a number, starting with no manifest.
func checkRacingSwaps(t *testing.T, connect func() storage.Storage) {
	const writers, each = 3, 4
	ctx := t.Context()
	var group sync.WaitGroup
	for range writers {
		s := connect()
		group.Go(func() {
			for done := 0; done < each; {
				data, version, err := s.ReadManifest(ctx, "")
				if err == nil || errors.Is(err, fs.ErrNotExist) {
					n, _ := strconv.Atoi(string(data))
					_, err = s.SwapManifest(ctx, version, []byte(strconv.Itoa(n+1)))
				}
				if err == nil {
					done++
				} else if !errors.Is(err, storage.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	group.Wait()
	if data, _, err := connect().ReadManifest(ctx, ""); string(data) != strconv.Itoa(writers*each) {
		t.Errorf("%d swaps succeeded, and the count is %q; error %v", writers*each, data, err)
	}
}

func checkCancelled(t *testing.T, connect func() storage.Storage) {
	s := connect()
	Must(t, WriteFile(t.Context(), s, "segments/a", []byte("data")))
	version, err := s.SwapManifest(t.Context(), "", []byte("one"))
	Must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	_, err = ReadRange(ctx, s, "segments/a", 0, 1)
	WantError(t, "read", err, context.Canceled)
	WantError(t, "write", WriteFile(ctx, s, "segments/b", []byte("data")), context.Canceled)
	_, _, err = s.ReadManifest(ctx, "")
	WantError(t, "read manifest", err, context.Canceled)
	_, err = s.SwapManifest(ctx, version, []byte("two"))
	WantError(t, "swap", err, context.Canceled)
	_, err = s.List(ctx, "segments")
	WantError(t, "list", err, context.Canceled)
	WantError(t, "delete", s.Delete(ctx, "segments/a"), context.Canceled)

	wantNames(t, s, "segments", "segments/a")
	_, _, err = s.ReadManifest(t.Context(), version)
	WantError(t, "the manifest afterwards", err, storage.ErrUnchanged)
}
