package sst

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst/lsm"
	"github.com/skipstone/skipstone/segment/sst/lsm/blocks"
)

type record struct {
	key, value string
	deleted    bool
}

// sampleRecords has empty values and deletes. Pebble's columnar writer cannot
// be trusted with the empty key, so only the test of Export adds that.
func sampleRecords(n int) []record {
	records := []record{{key: "a", value: "first"}}
	for i := 1; i < n; i++ {
		r := record{key: fmt.Sprintf("key-%06d", i), deleted: i%7 == 0}
		if !r.deleted && i%5 != 0 {
			r.value = fmt.Sprintf("a value that repeats, a value that repeats %d", i)
		}
		records = append(records, r)
	}
	return records
}

// sliceSource gives its records and then err.
type sliceSource struct {
	records []record
	next    int
	err     error
}

func (s *sliceSource) Next() bool    { s.next++; return s.next <= len(s.records) }
func (s *sliceSource) Key() []byte   { return []byte(s.records[s.next-1].key) }
func (s *sliceSource) Value() []byte { return []byte(s.records[s.next-1].value) }
func (s *sliceSource) Deleted() bool { return s.records[s.next-1].deleted }
func (s *sliceSource) Err() error    { return s.err }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildTable(t testing.TB, opts sstable.WriterOptions, fill func(w *sstable.Writer)) []byte {
	t.Helper()
	var out objstorage.MemObj
	w := sstable.NewWriter(&out, opts)
	fill(w)
	check(t, w.Close())
	return out.Data()
}

func tableOf(t testing.TB, opts sstable.WriterOptions, records []record) []byte {
	t.Helper()
	return buildTable(t, opts, func(w *sstable.Writer) {
		for _, r := range records {
			if r.deleted {
				check(t, w.Delete([]byte(r.key)))
			} else {
				check(t, w.Set([]byte(r.key), []byte(r.value)))
			}
		}
	})
}

func saved(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "000001.sst")
	check(t, os.WriteFile(path, data, 0o644))
	return path
}

func openBytes(data []byte) (*Table, error) {
	t, _, err := lsm.NewTable(context.Background(), "t.sst", segment.NewFile(bytes.NewReader(data)), int64(len(data)))
	if err != nil {
		return nil, err
	}
	return describe(context.Background(), t)
}

func mustOpen(t testing.TB, data []byte) *Table {
	t.Helper()
	table, err := openBytes(data)
	check(t, err)
	t.Cleanup(func() { check(t, table.Close()) })
	return table
}

func readAll(data []byte) ([]record, error) {
	table, err := openBytes(data)
	if err != nil {
		return nil, err
	}
	defer func() { _ = table.Close() }()
	c, err := table.NewCursor(context.Background())
	if err != nil {
		return nil, err
	}
	var records []record
	for c.Next() {
		records = append(records, record{string(c.Key()), string(c.Value()), c.Deleted()})
	}
	return records, c.Err()
}

// verifyBytes is Verify without a file.
func verifyBytes(data []byte) ([]segment.Fault, error) {
	found := findingsOf(data)
	return found.Faults, found.Err
}

func findingsOf(data []byte) lsm.Findings {
	return lsm.VerifyTable(context.Background(), "t.sst", segment.NewFile(bytes.NewReader(data)), int64(len(data)))
}

// blocksOf lists every block of a sound table. Its writer put them end to end,
// so each ends at the first place where a checksum fits.
func blocksOf(t testing.TB, data []byte) (all []blocks.Handle) {
	t.Helper()
	table := mustOpen(t, data).table
	for h := (blocks.Handle{Length: 1}); h.End() <= max(table.Metaindex.End(), table.Index.End()); h.Length++ {
		if table.Intact(data[h.Offset:h.End()], h.Offset) {
			all, h = append(all, h), blocks.Handle{Offset: h.End()}
		}
	}
	if !slices.Contains(all, table.Metaindex) || !slices.Contains(all, table.Index) {
		t.Fatalf("the blocks %v leave out the metaindex or the index", all)
	}
	return all
}

// reseal gives blocks the right CRC for whatever they now hold.
func reseal(data []byte, handles ...blocks.Handle) {
	resealAs(&blocks.File{Checksum: blocks.CRC32C}, data, handles...)
}

func resealAs(file *blocks.File, data []byte, handles ...blocks.Handle) {
	for _, h := range handles {
		sumAt := h.End() - 4
		binary.LittleEndian.PutUint32(data[sumAt:], file.Sum(data[h.Offset:sumAt], h.Offset))
	}
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func openDB(t *testing.T, dir string, opts *pebble.Options) *pebble.DB {
	t.Helper()
	opts.Logger = quietLogger{pebble.DefaultLogger}
	opts.DisableAutomaticCompactions = true
	db, err := pebble.Open(dir, opts)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	return db
}
