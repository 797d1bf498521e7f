// Package ssttest holds what the tests of segment/sst's packages share: sample
// records, tables and databases that Pebble writes of them, and common checks.
package ssttest

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/cockroachkvs"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
)

// Bloom is Pebble's own filter, at 10 bits a key.
const Bloom = bloom.FilterPolicy(10)

// Record is a key with a value or a delete.
type Record struct {
	Key, Value string
	Deleted    bool
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// SampleRecords returns n sorted records, with empty values and deletes among them.
// Pebble's columnar writer cannot be trusted with the empty key, so that is left out.
func SampleRecords(n int) []Record {
	records := []Record{{Key: "a", Value: "first"}}
	for i := 1; i < n; i++ {
		r := Record{Key: fmt.Sprintf("key-%06d", i), Deleted: i%7 == 0}
		if !r.Deleted && i%5 != 0 {
			r.Value = fmt.Sprintf("a value that repeats, a value that repeats %d", i)
		}
		records = append(records, r)
	}
	return records
}

// EngineRecords has a key for every branch of the engines' hashes, and keys
// whose last bytes would be negative as C's char.
func EngineRecords() []Record {
	records := append(SampleRecords(300), Record{Value: "of the empty key"})
	for _, n := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 17, 33, 65, 97, 128, 129, 200, 240, 241, 256, 1100} {
		key := make([]byte, n)
		for i := range key {
			key[i] = byte(0xff - i%67)
		}
		records = append(records, Record{Key: string(key), Value: "long"})
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Key, b.Key) })
	return records
}

// Source is a segment.Source that gives its Records, and then its Failure.
type Source struct {
	Records []Record
	Failure error
	given   int
}

// Next moves to the next record.
func (s *Source) Next() bool {
	s.given++
	return s.given <= len(s.Records)
}

// Key returns the record's key.
func (s *Source) Key() []byte { return []byte(s.Records[s.given-1].Key) }

// Value returns the record's value.
func (s *Source) Value() []byte { return []byte(s.Records[s.given-1].Value) }

// Deleted reports whether the record is a delete.
func (s *Source) Deleted() bool { return s.Records[s.given-1].Deleted }

// Err returns the Failure.
func (s *Source) Err() error { return s.Failure }

// BuildTable returns the table that fill writes.
func BuildTable(t testing.TB, opts sstable.WriterOptions, fill func(w *sstable.Writer)) []byte {
	t.Helper()
	var out objstorage.MemObj
	w := sstable.NewWriter(&out, opts)
	fill(w)
	Check(t, w.Close())
	return out.Data()
}

// TableOf returns a table of the records.
func TableOf(t testing.TB, opts sstable.WriterOptions, records []Record) []byte {
	t.Helper()
	return BuildTable(t, opts, func(w *sstable.Writer) {
		for _, r := range records {
			if r.Deleted {
				Check(t, w.Delete([]byte(r.Key)))
			} else {
				Check(t, w.Set([]byte(r.Key), []byte(r.Value)))
			}
		}
	})
}

// VersionedTable returns a table with older versions, which from format 3 on are in
// value blocks, and the records that win in it.
func VersionedTable(t testing.TB, opts sstable.WriterOptions) ([]byte, []Record) {
	entries := []struct {
		key   string
		seq   pebble.SeqNum
		kind  pebble.InternalKeyKind
		value string
	}{
		{"a", 9, pebble.InternalKeyKindSet, "new"},
		{"a", 5, pebble.InternalKeyKindSet, "old"},
		{"a", 2, pebble.InternalKeyKindDelete, ""},
		{"b", 8, pebble.InternalKeyKindDelete, ""},
		{"b", 3, pebble.InternalKeyKindSet, "deleted"},
		{"c", 7, pebble.InternalKeyKindSingleDelete, ""},
		{"d", 6, pebble.InternalKeyKindSetWithDelete, "kept"},
		{"e", 4, pebble.InternalKeyKindDeleteSized, "\x05"},
	}
	data := BuildTable(t, opts, func(w *sstable.Writer) {
		for _, e := range entries {
			Check(t, w.Raw().Add(pebble.MakeInternalKey([]byte(e.key), e.seq, e.kind), []byte(e.value), false))
		}
	})
	return data, []Record{
		{Key: "a", Value: "new"}, {Key: "b", Deleted: true}, {Key: "c", Deleted: true},
		{Key: "d", Value: "kept"}, {Key: "e", Deleted: true},
	}
}

// CockroachTable has every form of version for each row: none, a time, and a time with a counter.
func CockroachTable(t testing.TB, opts sstable.WriterOptions, rows int) []byte {
	opts.Comparer, opts.KeySchema = &cockroachkvs.Comparer, &cockroachkvs.KeySchema
	return BuildTable(t, opts, func(w *sstable.Writer) {
		for i := range rows {
			for _, version := range [][2]uint32{{0, 0}, {2, 1}, {1, 0}} {
				key := cockroachkvs.EncodeMVCCKey(nil, fmt.Appendf(nil, "row-%03d", i), uint64(version[0]), version[1])
				Check(t, w.Set(key, []byte("value")))
			}
		}
	})
}

// Saved writes a table into a new folder, and returns its path.
func Saved(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "000001.sst")
	Check(t, os.WriteFile(path, data, 0o644))
	return path
}

// KeptPath returns the path of a table that a real engine wrote, in segment/sst/testdata.
func KeptPath(name string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", "testdata", name+".sst")
}

// KeptTable returns the table at KeptPath.
func KeptTable(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(KeptPath(name))
	Check(t, err)
	return data
}

// InMemory returns a table's file that is on no disk.
func InMemory(data []byte) *lsm.TableFile {
	held := io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	return &lsm.TableFile{File: lsm.File{Path: "t.sst", Held: held}}
}

// MustOpen opens a table until the test ends.
func MustOpen(t testing.TB, data []byte) *lsm.Table {
	t.Helper()
	table, err := InMemory(data).Open(context.Background())
	Check(t, err)
	t.Cleanup(func() { Check(t, table.Close()) })
	return table
}

// ReadAll returns the newest version of each of a table's keys, up to the first error.
func ReadAll(data []byte) ([]Record, error) {
	table, err := InMemory(data).Open(context.Background())
	if err != nil {
		return nil, err
	}
	defer func() { _ = table.Close() }()

	var records []Record
	s := table.NewScanner(context.Background())
	for s.Next() {
		if !s.IsNewKey {
			continue
		}
		r := Record{Key: string(s.Key), Deleted: s.Kind().IsDelete()}
		if !r.Deleted {
			value, err := s.Value()
			if err != nil {
				return records, err
			}
			r.Value = string(value)
		}
		records = append(records, r)
	}
	return records, s.Err()
}

// BlocksOf lists every block of a sound table. Its writer put them end to end,
// so each ends at the first place where a checksum fits.
func BlocksOf(t testing.TB, data []byte) []blocks.Handle {
	t.Helper()
	table := MustOpen(t, data)
	var all []blocks.Handle
	for h := (blocks.Handle{Length: 1}); h.End() <= max(table.Metaindex.End(), table.Index.End()); h.Length++ {
		if table.Intact(data[h.Offset:h.End()], h.Offset) {
			all = append(all, h)
			h = blocks.Handle{Offset: h.End()}
		}
	}
	if !slices.Contains(all, table.Metaindex) || !slices.Contains(all, table.Index) {
		t.Fatalf("the blocks %v leave out the metaindex or the index", all)
	}
	return all
}

// Reseal gives blocks the right CRC for whatever they now hold.
func Reseal(data []byte, handles ...blocks.Handle) {
	ResealAs(&blocks.File{Checksum: blocks.CRC32C}, data, handles...)
}

// ResealAs gives blocks the right checksum, of file's kind, for whatever they now hold.
func ResealAs(file *blocks.File, data []byte, handles ...blocks.Handle) {
	for _, h := range handles {
		sumAt := h.End() - 4
		binary.LittleEndian.PutUint32(data[sumAt:], file.Sum(data[h.Offset:sumAt], h.Offset))
	}
}
