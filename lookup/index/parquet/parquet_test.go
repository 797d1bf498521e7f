package parquet_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	pt "github.com/skipstone/skipstone/internal/test/parquettest"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

func write[T any](t testing.TB, rows []T, options ...parquetgo.WriterOption) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := parquetgo.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// writeValues makes a file with the one column "k".
func writeValues(t testing.TB, node parquetgo.Node, values ...parquetgo.Value) []byte {
	t.Helper()
	var file bytes.Buffer
	w := parquetgo.NewWriter(&file, parquetgo.NewSchema("row", parquetgo.Group{"k": node}))
	for _, v := range values {
		if _, err := w.WriteRows([]parquetgo.Row{{v.Level(0, 0, 0)}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func open(ctx context.Context, r io.ReaderAt, size int, path string) (*parquet.Column, error) {
	file, err := parquet.Open(ctx, r, int64(size))
	if err != nil {
		return nil, err
	}
	return file.Column(path)
}

func column(t testing.TB, data []byte, path string) *parquet.Column {
	t.Helper()
	c, err := open(t.Context(), bytes.NewReader(data), len(data), path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// keys returns each as "part:key".
func keys(ctx context.Context, c *parquet.Column) (all []string, err error) {
	err = c.Keys(ctx)(func(part int64, key []byte) error {
		all = append(all, fmt.Sprintf("%d:%s", part, key))
		return nil
	})
	return all, err
}

func rows(ctx context.Context, c *parquet.Column, rowGroup int64) (all []string, err error) {
	cursor := c.NewCursor(ctx, rowGroup)
	defer cursor.Close()
	for cursor.Next() {
		row, err := cursor.AppendRow(nil)
		if err != nil {
			return all, err
		}
		all = append(all, string(row))
	}
	return all, cursor.Err()
}

func TestAKeyIsFoundAsAPersonTypesIt(t *testing.T) {
	noon := time.Date(2024, 2, 29, 12, 0, 0, 250e6, time.UTC)
	stamps := []string{"2024-02-29 12:00:00.25", "2024-02-29t13:00:00.250+01:00", "2024-02-29 07:00:00.25-05"}
	id := "\x12\x3e\x45\x67\xe8\x9b\x12\xd3\xa4\x56\x42\x66\x14\x17\x40\x00"
	const idText = "123e4567-e89b-12d3-a456-426614174000"
	double := parquetgo.Leaf(parquetgo.DoubleType)
	i32, i64 := parquetgo.Int32Value, parquetgo.Int64Value
	for _, c := range []struct {
		node        parquetgo.Node
		value       parquetgo.Value
		key, json   string
		same, other []string
	}{
		{parquetgo.Int(8), i32(7), "7", "7", []string{"007", "+7", "7.00"}, []string{"7.1", "-7", "70", " 7", "7e0", "+-7", ""}},
		{parquetgo.Int(64), i64(0), "0", "0", []string{"-0", "0.0", ".0"}, []string{".", "-", ""}},
		{parquetgo.Int(64), i64(math.MinInt64), "-9223372036854775808", "-9223372036854775808", nil, nil},
		{parquetgo.Uint(32), i32(-1), "4294967295", "4294967295", nil, []string{"-1"}},
		{parquetgo.Uint(64), i64(-1), "18446744073709551615", "18446744073709551615", nil, []string{"-1"}},
		{parquetgo.Decimal(2, 9, parquetgo.Int32Type), i32(10000), "100", "100.00", []string{"100.0"}, []string{"1", "10000"}},
		{parquetgo.Decimal(2, 9, parquetgo.Int32Type), i32(0), "0", "0.00", nil, nil},
		{parquetgo.Decimal(4, 18, parquetgo.Int64Type), i64(-50), "-0.005", "-0.0050", []string{"-.005"}, []string{"0.005"}},
		{
			parquetgo.Decimal(1, 4, parquetgo.FixedLenByteArrayType(2)), parquetgo.FixedLenByteArrayValue([]byte{0xff, 0xf1}),
			"-1.5", "-1.5", []string{"-01.50"}, nil,
		},
		{parquetgo.UUID(), parquetgo.FixedLenByteArrayValue([]byte(id)), idText, `"` + idText + `"`,
			[]string{strings.ToUpper(idText), strings.ReplaceAll(idText, "-", ""), id}, []string{idText[1:]}},
		{
			parquetgo.Date(), i32(19782), "2024-02-29", `"2024-02-29"`, []string{"2024-02-29 00:00:00"},
			[]string{"19782", "2024-02-29 00:00:01"},
		},
		{parquetgo.Date(), i32(-1), "1969-12-31", `"1969-12-31"`, nil, nil},
		{parquetgo.Time(parquetgo.Millisecond), i32(3_660_000), "01:01:00", `"01:01:00"`, []string{"01:01", "1:01:00.000"}, nil},
		{
			parquetgo.Timestamp(parquetgo.Millisecond), i64(noon.UnixMilli()), "2024-02-29T12:00:00.25Z",
			`"2024-02-29T12:00:00.25Z"`, stamps, []string{"2024-02-29"},
		},
		{
			parquetgo.TimestampAdjusted(parquetgo.Nanosecond, false), i64(noon.UnixNano()), "2024-02-29T12:00:00.25Z",
			`"2024-02-29T12:00:00.25"`, stamps, nil,
		},
		{parquetgo.Timestamp(parquetgo.Microsecond), i64(-1), "1969-12-31T23:59:59.999999Z", `"1969-12-31T23:59:59.999999Z"`, nil, nil},
		{
			parquetgo.Leaf(parquetgo.Int96Type), parquetgo.Int96Value(deprecated.Int96{250e6, 0, 2460370}), "2024-02-29T00:00:00.25Z",
			`"2024-02-29T00:00:00.25"`, []string{"2024-02-29 00:00:00.25"}, nil,
		},
		{double, parquetgo.DoubleValue(1003), "1003", "1003", []string{"1003.0", "1.003e3", "01003"}, []string{"1003.5", "0x3ebp0"}},
		{double, parquetgo.DoubleValue(math.Copysign(0, -1)), "0", "-0", []string{"-0.0"}, []string{"", "NaN"}},
		{
			double, parquetgo.DoubleValue(1234567890123456789), "1234567890123456800", "1234567890123456800",
			[]string{"1234567890123456789", "1234567890123456768", "1.2345678901234568e+18"}, []string{"1234567890123457789"},
		},
		{parquetgo.Leaf(parquetgo.FloatType), parquetgo.FloatValue(0.1), "0.1", "0.1", []string{"0.10000000149011612"}, []string{"0.1000001"}},
		{parquetgo.Leaf(parquetgo.BooleanType), parquetgo.BooleanValue(true), "true", "true", nil, []string{"false"}},
		{parquetgo.String(), parquetgo.ValueOf("7"), "7", `"7"`, nil, []string{"007"}},
		{parquetgo.Leaf(parquetgo.ByteArrayType), parquetgo.ValueOf("\x00\xff"), "\x00\xff", `"0x00ff"`, nil, []string{"00ff"}},
	} {
		k := column(t, writeValues(t, c.node, c.value), "k")
		if got, err := keys(t.Context(), k); err != nil || !slices.Equal(got, []string{"0:" + c.key}) {
			t.Errorf("%v: keys %q, %v; want %q", c.node.Type(), got, err, c.key)
		}
		if got, err := rows(t.Context(), k, 0); err != nil || !slices.Equal(got, []string{`{"k":` + c.json + `}`}) {
			t.Errorf("%v: rows %q, %v; want %s", c.node.Type(), got, err, c.json)
		}
		for _, typed := range slices.Concat([]string{c.key}, c.same, c.other) {
			if got := string(k.Type().AppendKey(nil, []byte(typed))); (got == c.key) == slices.Contains(c.other, typed) {
				t.Errorf("%v: typing %q gives %q, and the key is %q", c.node.Type(), typed, got, c.key)
			}
		}
	}
}

type span struct {
	ID    *string `parquet:"id,optional" json:"id"`
	Ports []int32 `parquet:"ports,list" json:"ports"`
}

type trace struct {
	N        int64             `parquet:"n" json:"n"`
	Dotted   string            `parquet:"resource.host" json:"resource.host"`
	Resource *resource         `parquet:"resource,optional" json:"resource"`
	Spans    []span            `parquet:"spans,list" json:"spans"`
	Bare     []string          `parquet:"bare" json:"bare"`
	Labels   map[string]string `parquet:"labels" json:"labels"`
	Load     float64           `parquet:"load" json:"load"`
	OK       bool              `parquet:"ok" json:"ok"`
}

type resource struct {
	Host string `parquet:"host" json:"host"`
	Zone string `parquet:"zone,dict" json:"zone"`
}

func traces(n int) []trace {
	all := make([]trace, n)
	for i := range all {
		r := trace{N: int64(i), Dotted: fmt.Sprint("top", i), Spans: []span{}, Bare: []string{}, Labels: map[string]string{},
			Load: float64(i) / 4, OK: i%2 == 0}
		if i%2 == 1 {
			r.Resource, r.Labels["app.name"], r.Labels["team"] = &resource{"inner", fmt.Sprint("z", i%7)}, fmt.Sprint("app", i), "x"
		}
		for j := range i % 3 {
			s := span{Ports: []int32{int32(i), int32(j)}[:2*j]}
			if j == 0 {
				s.ID = new(fmt.Sprint("s", i))
			}
			r.Spans, r.Bare = append(r.Spans, s), append(r.Bare, fmt.Sprint("b", j))
		}
		all[i] = r
	}
	return all
}

func TestPathsLeadThroughGroupsListsAndMaps(t *testing.T) {
	data := write(t, traces(4), parquetgo.MaxRowsPerRowGroup(3))
	for path, want := range map[string]string{
		"n":                     "0:0 0:1 0:2 1:3",
		"resource.host":         "0:top0 0:top1 0:top2 1:top3",
		"resource.zone":         "0:z1 1:z3",
		"spans.id":              "0:s1 0:s2",
		"spans.list.element.id": "0:s1 0:s2",
		"spans.ports":           "0:2 0:1",
		"bare":                  "0:b0 0:b0 0:b1",
		"labels.app.name":       "0:app1 1:app3",
	} {
		c := column(t, data, path)
		if got, err := keys(t.Context(), c); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: %q, %v; want %q", path, got, err, want)
		}
		if inList := strings.HasPrefix(path, "spans") || path == "bare"; c.Repeated() != inList {
			t.Errorf("%s: Repeated is %v", path, c.Repeated())
		}
	}
	for path, cause := range map[string]string{"spans": "spans.id", "resource.nosuch": "resource.zone"} {
		_, err := open(t.Context(), bytes.NewReader(data), len(data), path)
		if !errors.Is(err, parquet.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v; want a refusal that mentions %q", path, err, cause)
		}
	}
}

func sameJSON(t *testing.T, got []byte, want trace) {
	t.Helper()
	var decoded trace
	if err := json.Unmarshal(got, &decoded); err != nil {
		t.Fatalf("%s: %v", got, err)
	}
	a, _ := json.Marshal(decoded)
	if b, _ := json.Marshal(want); !bytes.Equal(a, b) {
		t.Fatalf("got  %s\nwant %s", got, b)
	}
}

func TestRowsAreThoseWrittenHoweverManyAreSkipped(t *testing.T) {
	want := traces(2000)
	for version := 1; version <= 2; version++ {
		data := write(t, want, parquetgo.PageBufferSize(512), parquetgo.DataPageVersion(version), parquetgo.Compression(&parquetgo.Snappy))
		for _, stride := range []int{1, 2, 7, 700} {
			cursor, n := column(t, data, "spans.id").NewCursor(t.Context(), 0), 0
			for ; cursor.Next(); n++ {
				if n%stride == stride-1 {
					row, err := cursor.AppendRow(nil)
					if again, _ := cursor.AppendRow(nil); err != nil || !bytes.Equal(row, again) {
						t.Fatalf("%s, then %s: %v", row, again, err)
					}
					sameJSON(t, row, want[n])
				}
			}
			if cursor.Err() != nil || n != len(want) {
				t.Fatalf("%d rows, %v", n, cursor.Err())
			}
			cursor.Close()
		}
	}
}

// meter counts what is read, and fails one read.
type meter struct {
	io.ReaderAt
	reads, readBytes, failAt int
}

var errDisk = errors.New("the disk failed")

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.reads++
	if m.reads == m.failAt {
		return 0, errDisk
	}
	m.readBytes += len(p)
	return m.ReaderAt.ReadAt(p, offset)
}

func TestALargeColumnIsReadOnlyAtTheRowsWanted(t *testing.T) {
	type wide struct {
		N    int      `parquet:"n"`
		Text []string `parquet:"text,list"`
	}
	all := make([]wide, 8000)
	for i := range all {
		all[i] = wide{i, []string{fmt.Sprintf("%01000d", i), "x"}}
	}
	data := write(t, all)
	file := &meter{ReaderAt: bytes.NewReader(data)}
	c, err := open(t.Context(), file, len(data), "n")
	if err != nil {
		t.Fatal(err)
	}
	cursor := c.NewCursor(t.Context(), 0)
	defer cursor.Close()
	for i := 0; cursor.Next(); i++ {
		if i == 3000 || i == 3001 || i == 7999 {
			want := fmt.Sprintf(`{"n":%d,"text":["%01000d","x"]}`, i, i)
			if row, err := cursor.AppendRow(nil); err != nil || string(row) != want {
				t.Fatalf("row %d is %.20s, %v", i, row, err)
			}
		}
	}
	if cursor.Err() != nil || file.readBytes > len(data)/3 {
		t.Fatalf("read %d bytes of %d, %v", file.readBytes, len(data), cursor.Err())
	}
}

func readAll(ctx context.Context, r io.ReaderAt, size int) ([]string, error) {
	c, err := open(ctx, r, size, "spans.id")
	if err != nil {
		return nil, err
	}
	all, err := keys(ctx, c)
	if err == nil {
		_, err = rows(ctx, c, 0)
	}
	return all, err
}

func TestAFailedReadIsNeitherDamageNorTheEnd(t *testing.T) {
	data := write(t, traces(20), parquetgo.MaxRowsPerRowGroup(10))
	for failAt := 1; ; failAt++ {
		file := &meter{ReaderAt: bytes.NewReader(data), failAt: failAt}
		_, err := readAll(t.Context(), file, len(data))
		if file.reads < failAt {
			break
		}
		if !errors.Is(err, errDisk) || !errors.Is(err, parquet.ErrIO) || errors.Is(err, parquet.ErrDamaged) {
			t.Fatalf("read %d: %v", failAt, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := keys(ctx, column(t, data, "n")); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestAChunkThatEndsEarlyIsDamage(t *testing.T) {
	data := write(t, traces(300), parquetgo.PageBufferSize(256))
	file, err := parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	pages, err := file.RowGroups()[0].ColumnChunks()[0].OffsetIndex()
	if err != nil || pages.NumPages() < 2 {
		t.Fatal(pages, err)
	}
	// The file now ends between two pages.
	r := &meter{ReaderAt: bytes.NewReader(data)}
	c, err := open(t.Context(), r, len(data), "n")
	if err != nil {
		t.Fatal(err)
	}
	r.ReaderAt = bytes.NewReader(data[:pages.Offset(1)])
	if got, err := keys(t.Context(), c); !errors.Is(err, parquet.ErrDamaged) {
		t.Fatalf("%d keys, %v", len(got), err)
	}
}

// Such a value would count as a row of its own, and push the last row's keys out.
func TestAChunkThatStartsInsideAListIsDamage(t *testing.T) {
	var file bytes.Buffer
	w := parquetgo.NewWriter(&file, parquetgo.NewSchema("row", parquetgo.Group{"k": parquetgo.Repeated(parquetgo.Int(32))}),
		parquetgo.DataPageVersion(1))
	_, err := w.WriteRows([]parquetgo.Row{{parquetgo.Int32Value(1).Level(1, 1, 0), parquetgo.Int32Value(2).Level(0, 1, 0)}})
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	if got, err := keys(t.Context(), column(t, file.Bytes(), "k")); !errors.Is(err, parquet.ErrDamaged) {
		t.Fatal(got, err)
	}
}

// checkDamage reads every column of a file, which must give JSON or an error of one class.
func checkDamage(t *testing.T, data []byte) {
	file, err := parquet.Open(t.Context(), bytes.NewReader(data), int64(len(data)))
	if err == nil {
		err = cmp.Or(readSomeRows(t, file), readPreferredRows(t, file))
	}
	if err != nil && errors.Is(err, parquet.ErrDamaged) == errors.Is(err, parquet.ErrInvalid) {
		t.Fatalf("%v is not of one class", err)
	}
}

func readSomeRows(t *testing.T, file *parquet.File) error {
	var columns []*parquet.Column
	for _, path := range []string{"k", "n", "spans.id", "labels.team", "accounts.c.id", "payload.user.id", "v.id"} {
		found, _ := file.ColumnsLike(path, nil)
		columns = append(columns, found...)
	}
	cursor := file.NewCursor(t.Context(), 0, columns...)
	defer cursor.Close()
	for i := 0; i < 100 && cursor.Next(); i++ {
		if i%3 == 1 {
			continue
		}
		if row, err := cursor.AppendRow(nil); err == nil && !json.Valid(row) {
			t.Fatalf("%q is not JSON", row)
		}
	}
	return cursor.Err()
}

func readPreferredRows(t *testing.T, file *parquet.File) error {
	hosts, _ := file.ColumnsLike("resource.host", nil)
	zones, _ := file.ColumnsLike("resource.zone", nil)
	cursor := file.NewCursor(t.Context(), 0, append(hosts, zones...)...)
	defer cursor.Close()
	cursor.Prefer(func(parquet.KeyType) func([]byte) bool {
		return func(key []byte) bool { return string(key) == "z3" }
	})
	for range 100 {
		cursor.Next()
	}
	return cursor.Err()
}

// withoutChecksums rewrites a file's page headers, so that a change to a page reaches its decoder.
func withoutChecksums(t testing.TB, data []byte) []byte {
	t.Helper()
	file, err := parquetgo.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	group := file.Metadata().RowGroups[0]
	var chunks []pt.Chunk
	for _, column := range group.Columns {
		pages := column.MetaData
		chunk := pt.Chunk{Codec: pages.Codec, Edit: func(c *format.ColumnChunk) { c.MetaData.NumValues = pages.NumValues }}
		for rest := data[cmp.Or(pages.DictionaryPageOffset, pages.DataPageOffset):][:pages.TotalCompressedSize]; len(rest) > 0; {
			var page pt.Page
			r := new(thrift.CompactProtocol).NewReaderFromBytes(rest)
			if err := thrift.NewDecoder(r).Decode(&page.Header); err != nil {
				t.Fatal(err)
			}
			rest = rest[r.BytesRead():]
			page.Header.CRC = 0
			page.Stored, rest = rest[:page.Header.CompressedPageSize], rest[page.Header.CompressedPageSize:]
			chunk.Pages = append(chunk.Pages, page)
		}
		chunks = append(chunks, chunk)
	}

	// Only the number of top-level fields matters, so the first takes all the elements.
	schema := file.Metadata().Schema
	fields := make([]pt.Field, schema[0].NumChildren.V)
	fields[0] = pt.Field(schema[1:])
	return pt.File(group.NumRows, fields, chunks...)
}

func damageSamples(t testing.TB) [][]byte {
	metadata, value := everyPrimitive()
	return [][]byte{
		withoutChecksums(t, write(t, traces(5))),
		withoutChecksums(t, write(t, events, parquetgo.DataPageVersion(1))),
		variantFile(metadata, value, true),
	}
}

func TestAChangedByteIsNoPanic(t *testing.T) {
	stride := 3
	if testing.Short() {
		stride = 29
	}
	for _, data := range damageSamples(t) {
		if err := readSomeRows(t, openFile(t, data)); err != nil {
			t.Fatal(err)
		}
		for i := 0; i < len(data); i += stride {
			data[i] ^= 1 << (i % 8)
			checkDamage(t, data)
			data[i] ^= 1 << (i % 8)
		}
	}
}

func FuzzDamageIsAnError(f *testing.F) {
	for _, data := range damageSamples(f) {
		f.Add(data)
		f.Add(data[:len(data)/2])
	}
	f.Add([]byte("PAR1"))
	f.Fuzz(checkDamage)
}
