package store_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/segment"
)

const goldenStoreDir = "testdata/v1/store"

// goldenCommits is the golden store's history, which must never change. The
// first two commits were compacted, and so left retired files.
var goldenCommits = []struct {
	opts  segment.Options
	pairs []string
}{
	{segment.Options{Compression: segment.NoCompression}, []string{"", "empty key", "fruit/apple", "green", "fruit/fig", ""}},
	{segment.Options{}, []string{"fruit/apple", "red", "nut/pecan", "brown", "\xff\x00", "\x00\xff"}},
	{
		segment.Options{Filter: bloomblock.Options{Kind: bloomblock.Blocked}, Compression: segment.S2},
		[]string{"nut/pecan", deleteKey, "fruit/lime", string(bytes.Repeat([]byte("sour "), 40))},
	},
	{
		segment.Options{Filter: bloomblock.Options{Kind: bloomblock.Ribbon}, Compression: segment.Zstd, PrefixRule: segment.DelimitedPrefix('/')},
		[]string{"fruit/apple", "yellow", "nut/hazel", string(bytes.Repeat([]byte("sweet "), 40))},
	},
}

func goldenPairs() (pairs []string) {
	for _, commit := range goldenCommits {
		pairs = append(pairs, commit.pairs...)
	}
	return pairs
}

// goldenStore returns a copy of the golden store.
func goldenStore(t testing.TB) *storagetest.Mem {
	return storagetest.CopyOf(t, goldenStoreDir)
}

func TestGoldenStore(t *testing.T) {
	mem := goldenStore(t)
	s := openStore(t, store.Dir(goldenStoreDir), store.Options{})
	wantEqual(t, "generation", s.Generation(), 5)
	wantEqual(t, "unfiltered segments", s.Stats().UnfilteredSegments, 0)
	wantContents(t, s, modelOf(goldenPairs()...))
	wantAbsent(t, s, "nut/pecan")
	verification, err := store.Verify(t.Context(), mem, store.VerifyOptions{})
	wantNoError(t, err)
	wantEqual(t, "faults", len(verification.Faults), 0)

	// It can go on being written, under its own settings.
	s = openStore(t, mem, store.Options{})
	put(t, s, "fruit/fig", deleteKey)
	compactStore(t, s, store.CompactOptions{})
	wantEqual(t, "format", s.FormatVersion(), store.CurrentFormat)
	wantEqual(t, "kind", newestFilter(t, mem, s).Kind, bloomblock.Ribbon)
	_, err = s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	wantNoError(t, err)
	wantEqual(t, "files", len(mem.Names()), 3)
	wantContents(t, s, modelOf(append(goldenPairs(), "fruit/fig", deleteKey)...))
}

var quietOptions = store.Options{Logger: slog.New(slog.DiscardHandler), CacheBytes: -1}

// readGolden returns the first error in reading every key, and fails the test
// at a wrong answer.
func readGolden(t *testing.T, storage store.Storage, what string) error {
	s, err := store.Open(t.Context(), storage, quietOptions)
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	var errs []error
	model := modelOf(goldenPairs()...)
	for pair := range slices.Chunk(goldenPairs(), 2) {
		value, found, err := s.Get(t.Context(), []byte(pair[0]))
		if want, ok := model[pair[0]]; err == nil && (found != ok || string(value) != want) {
			t.Fatalf("%s: Get(%q) = %q, %v", what, pair[0], value, found)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func TestNoFlipOrCutOfAnyFileGivesAWrongAnswer(t *testing.T) {
	mem := goldenStore(t)
	for _, name := range mem.Names() {
		intact := mem.Bytes(name)
		for offset := range intact {
			if testing.Short() && offset%7 != 0 {
				continue
			}
			flipped := bytes.Clone(intact)
			flipped[offset] ^= 1 << (offset % 8)
			for way, data := range map[string][]byte{"flipped": flipped, "cut": intact[:offset]} {
				mem.Put(name, data)
				what := fmt.Sprint(name, " ", way, " at ", offset)
				err := readGolden(t, mem, what)
				if err != nil && (!errors.Is(err, store.ErrDamaged) || filepath.Ext(name) == ".pack") || err == nil && name == "MANIFEST" {
					t.Fatalf("%s: got %v", what, err)
				}
			}
		}
		mem.Put(name, intact)
	}
}

// FuzzManifest gives each input a right checksum, to get past that check. What
// opens must then be safe to read and to commit to.
func FuzzManifest(f *testing.F) {
	golden := goldenStore(f)
	sample, err := os.ReadFile("testdata/v1/manifest")
	wantNoError(f, err)
	migrated := golden.Clone()
	put(f, openStore(f, migrated, store.Options{}), "k", "v")
	secondFormat := storagetest.CopyOf(f, "testdata/v2/kinds/routed-with-pack")
	for _, data := range [][]byte{golden.Bytes("MANIFEST"), sample, secondFormat.Bytes("MANIFEST"), migrated.Bytes("MANIFEST")} {
		f.Add(data[:len(data)-8])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		mem := golden.Clone()
		mem.Put("MANIFEST", binary.LittleEndian.AppendUint64(bytes.Clone(body), xxhash.Sum64(body)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s, err := store.Open(t.Context(), mem, quietOptions)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20+64*uint64(len(body)) {
			t.Fatalf("allocated %d bytes", allocated)
		}
		if err != nil {
			// An input may also be an intact manifest of an index.
			if !errors.Is(err, store.ErrNewerVersion) && !errors.Is(err, store.ErrNoStore) {
				wantErrorIs(t, err, store.ErrDamaged)
			}
			return
		}
		defer func() { _ = s.Close() }()
		for cursor := s.Scan(t.Context(), lookup.ScanOptions{}); cursor.Next(); {
			_, _, _ = s.Get(t.Context(), cursor.Key())
		}
		if _, err := fillBatch(t, s, "new", "v").Commit(t.Context()); err != nil {
			return
		}
		reopened, err := store.Open(t.Context(), mem, quietOptions)
		wantNoError(t, err)
		defer func() { _ = reopened.Close() }()
		wantValue(t, reopened, "new", "v")
	})
}
