package segment

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/skipstone/skipstone/internal/table"
)

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

var testID = ID{0: 0x5e, 15: 0x9d}

type record struct {
	key, value string
	deleted    bool
}

func (r record) state() State {
	if r.deleted {
		return Deleted
	}
	return Present
}

// sampleRecords has the empty key, empty values and tombstones. The golden
// files hold the first 40.
func sampleRecords(n int) []record {
	records := []record{{key: "", value: "of the empty key"}}
	for i := 1; i < n; i++ {
		r := record{key: fmt.Sprintf("t%03d/%d", i/10, i%10) + "\x80\xff"[:i%3], deleted: i%7 == 0}
		if !r.deleted && i%5 != 0 {
			r.value = fmt.Sprintf("one value much like the next: %d", i)
		}
		records = append(records, r)
	}
	return records
}

func add(w *Writer, r record) error {
	if r.deleted {
		return w.Delete([]byte(r.key))
	}
	return w.Set([]byte(r.key), []byte(r.value))
}

func write(t tester, opts Options, id ID, records []record) ([]byte, Summary) {
	t.Helper()
	var out bytes.Buffer
	w, err := newWriter(&out, opts, id)
	check(t, err)
	for _, r := range records {
		check(t, add(w, r))
	}
	summary, err := w.Finish()
	check(t, err)
	return out.Bytes(), summary
}

func open(data []byte) (*Reader, error) {
	return NewReader(context.Background(), "t.seg", NewFile(bytes.NewReader(data)), int64(len(data)))
}

func mustOpen(t tester, data []byte) *Reader {
	t.Helper()
	r, err := open(data)
	check(t, err)
	return r
}

func layoutOf(t tester, data []byte) *table.Layout {
	t.Helper()
	layout, err := table.ReadLayout(context.Background(), "t.seg", NewFile(bytes.NewReader(data)), int64(len(data)))
	check(t, err)
	return layout
}

// withTail returns the segment with other properties, under right checksums.
func withTail(data []byte, s Summary, p table.Properties) []byte {
	return p.AppendTail(bytes.Clone(data[:table.PropertiesOffset(&s)]))
}

func drain(s Source) ([]record, error) {
	var records []record
	for s.Next() {
		records = append(records, record{string(s.Key()), string(s.Value()), s.Deleted()})
	}
	return records, s.Err()
}

func verify(data []byte, opts VerifyOptions) ([]Fault, error) {
	return Verify(context.Background(), "t.seg", NewFile(bytes.NewReader(data)), int64(len(data)), opts)
}

func wantFaults(t tester, data []byte, opts VerifyOptions, want ...Part) []Fault {
	t.Helper()
	faults, err := verify(data, opts)
	check(t, err)
	if !slices.EqualFunc(faults, want, func(f Fault, p Part) bool { return f.Part == p }) {
		t.Fatalf("faults %v, want them in %v", faults, want)
	}
	return faults
}

// wantRecords checks a segment through its cursor and through Get.
func wantRecords(t tester, r *Reader, want []record) {
	t.Helper()
	ctx := context.Background()
	if got, err := drain(r.NewCursor(ctx)); err != nil || !slices.Equal(got, want) {
		t.Fatalf("a scan gave %d records, %v; want the %d written", len(got), err, len(want))
	}
	for _, w := range want {
		if value, state, err := r.Get(ctx, []byte(w.key)); err != nil || state != w.state() || string(value) != w.value {
			t.Fatalf("Get(%.40q) = %.40q, %v, %v; want %.40q, %v", w.key, value, state, err, w.value, w.state())
		}
	}
}

// watchedFile counts calls, and fails the read numbered failAt.
type watchedFile struct {
	File
	reads, closes, failAt int
	err                   error
}

func watch(data []byte) *watchedFile { return &watchedFile{File: NewFile(bytes.NewReader(data))} }

func (f *watchedFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	f.reads++
	if f.reads == f.failAt {
		return f.err
	}
	return f.File.ReadAt(ctx, p, off)
}

func (f *watchedFile) Close() error {
	f.closes++
	return nil
}
