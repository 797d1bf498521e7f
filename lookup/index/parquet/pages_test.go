package parquet_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/alp"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	pt "github.com/skipstone/skipstone/internal/test/parquettest"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// sampleType is a type of column, and how to make a value of it and that value's key from a number.
type sampleType struct {
	node      parquetgo.Node
	encodings []encoding.Encoding // besides PLAIN and the dictionary
	value     func(n int64) (v parquetgo.Value, key string)
}

func sampleTypes() []sampleType {
	integers := []encoding.Encoding{&parquetgo.DeltaBinaryPacked, &parquetgo.ByteStreamSplit}
	floats := []encoding.Encoding{&parquetgo.ByteStreamSplit, &alp.Encoding{}}
	return []sampleType{
		{parquetgo.Leaf(parquetgo.BooleanType), []encoding.Encoding{&parquetgo.RLE}, func(n int64) (parquetgo.Value, string) {
			return parquetgo.BooleanValue(n%2 == 0), fmt.Sprint(n%2 == 0)
		}},
		{parquetgo.Int(32), integers, func(n int64) (parquetgo.Value, string) {
			return parquetgo.Int32Value(int32(n)), fmt.Sprint(int32(n))
		}},
		{parquetgo.Int(64), integers, func(n int64) (parquetgo.Value, string) { return parquetgo.Int64Value(n), fmt.Sprint(n) }},
		{parquetgo.Leaf(parquetgo.FloatType), floats, func(n int64) (parquetgo.Value, string) {
			return parquetgo.FloatValue(float32(int16(n))), fmt.Sprint(int16(n))
		}},
		{parquetgo.Leaf(parquetgo.DoubleType), floats, func(n int64) (parquetgo.Value, string) {
			return parquetgo.DoubleValue(float64(int32(n))), fmt.Sprint(int32(n))
		}},
		{
			parquetgo.String(), []encoding.Encoding{&parquetgo.DeltaLengthByteArray, &parquetgo.DeltaByteArray},
			func(n int64) (parquetgo.Value, string) {
				return parquetgo.ValueOf(fmt.Sprint("é", n)), fmt.Sprint("é", n)
			},
		},
		{
			parquetgo.Leaf(parquetgo.FixedLenByteArrayType(16)), []encoding.Encoding{&parquetgo.DeltaByteArray, &parquetgo.ByteStreamSplit},
			func(n int64) (parquetgo.Value, string) {
				key := fmt.Sprintf("%016x", uint64(n))
				return parquetgo.FixedLenByteArrayValue([]byte(key)), key
			},
		},
	}
}

// writeLists makes a file whose one column "k" is a list, and returns its keys as the function keys does.
func writeLists(t *testing.T, sample sampleType, e encoding.Encoding, options ...parquetgo.WriterOption) (data []byte, want []string) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	schema := parquetgo.NewSchema("row", parquetgo.Group{"k": parquetgo.List(parquetgo.Encoded(sample.node, e))})
	var file bytes.Buffer
	w := parquetgo.NewWriter(&file, append(options, schema, parquetgo.PageBufferSize(2000))...)
	for range 400 {
		var row parquetgo.Row
		for i := range random.IntN(4) {
			v, key := sample.value(int64(random.Uint64()) >> random.IntN(64))
			row = append(row, v.Level(min(i, 1), 1, 0))
			want = append(want, "0:"+key)
		}
		if row == nil {
			row = parquetgo.Row{parquetgo.NullValue().Level(0, 0, 0)}
		}
		if _, err := w.WriteRows([]parquetgo.Row{row}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), want
}

func TestEveryEncodingGivesTheValuesWritten(t *testing.T) {
	codecs := []compress.Codec{
		&parquetgo.Uncompressed, &parquetgo.Snappy, &parquetgo.Gzip, &parquetgo.Zstd, &parquetgo.Brotli, &parquetgo.Lz4Raw,
	}
	turn := 0
	for _, sample := range sampleTypes() {
		for _, e := range append(sample.encodings, &parquetgo.Plain, &parquetgo.RLEDictionary) {
			turn++
			codec := codecs[turn%len(codecs)]
			for version := 1; version <= 2; version++ {
				data, want := writeLists(t, sample, e, parquetgo.Compression(codec), parquetgo.DataPageVersion(version))
				if got, err := keys(t.Context(), column(t, data, "k")); err != nil || !slices.Equal(got, want) {
					t.Errorf("%v as %v with %v in version %d: %d keys of %d, %v", sample.node.Type(), e, codec, version, len(got), len(want), err)
				}
			}
		}
	}
}

// allRows returns the rows of a file's first row group, on a line each.
func allRows(t *testing.T, data []byte) (string, error) {
	t.Helper()
	file, err := parquet.Open(t.Context(), bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	first, err := file.ColumnAt(0)
	if err != nil {
		return "", err
	}
	all, err := rows(t.Context(), first, 0)
	return strings.Join(all, "\n"), err
}

var (
	required = []pt.Field{pt.Leaf("k", format.Required, format.ByteArray)}
	repeated = []pt.Field{pt.Leaf("k", format.Repeated, format.ByteArray)}
)

// indexes returns a page that refers count times to one value of the dictionary.
func indexes(count int, index byte, levels ...[]byte) pt.Page {
	return pt.Data(count, format.RLEDictionary, slices.Concat(levels...), []byte{1}, pt.Run(count, index))
}

func TestOtherWritersHabits(t *testing.T) {
	element := func(repetition, index byte) pt.Page {
		return indexes(1, index, pt.Levels(pt.Run(1, repetition)), pt.Levels(pt.Run(1, 1)))
	}
	dictionary := pt.Dictionary("a", "b")
	longHeader := pt.Data(1, format.Plain, pt.Strings("a"))
	longHeader.Header.DataPageHeader.V.Statistics.MaxValue = make([]byte, 3<<20)

	for name, c := range map[string]struct {
		file []byte
		want string
	}{
		"empty pages, and a row across pages": {
			pt.File(2, repeated, pt.Plain(dictionary, pt.Data(0, format.Plain), element(0, 0), pt.Data(0, format.Plain),
				element(0, 1), element(1, 0), pt.Data(0, format.Plain))),
			`{"k":["a"]}` + "\n" + `{"k":["b","a"]}`,
		},
		"a length that leaves out the dictionary's header": {
			pt.File(1, required, pt.Chunk{Pages: []pt.Page{dictionary, indexes(1, 1)}, Edit: func(c *format.ColumnChunk) {
				c.MetaData.TotalCompressedSize -= int64(len(dictionary.Bytes()) - len(dictionary.Stored))
			}}),
			`{"k":"b"}`,
		},
		"a page of nulls without its encoding's header": {
			pt.File(1, []pt.Field{pt.Leaf("k", format.Optional, format.Int32)},
				pt.Plain(pt.Data(1, format.DeltaBinaryPacked, pt.Levels(pt.Run(1, 0))))),
			`{"k":null}`,
		},
		"statistics longer than a read": {pt.File(1, required, pt.Plain(longHeader)), `{"k":"a"}`},
		"no rows, and no pages":         {pt.File(0, required, pt.Plain()), ""},
	} {
		if got, err := allRows(t, c.file); err != nil || got != c.want {
			t.Errorf("%s: %s, %v; want %s", name, got, err, c.want)
		}
	}
}

// writtenBy returns a file with the name of a writer in its footer.
func writtenBy(t *testing.T, writer string, file []byte) []byte {
	t.Helper()
	end := len(file) - 8
	start := end - int(binary.LittleEndian.Uint32(file[end:]))
	var footer format.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), file[start:end], &footer); err != nil {
		t.Fatal(err)
	}
	footer.CreatedBy = writer
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		t.Fatal(err)
	}
	return slices.Concat(file[:start], encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte("PAR1"))
}

func TestAPageThatDeniesBeingCompressed(t *testing.T) {
	plain := []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0}
	// Snappy: the plain length, and then a literal of 16 bytes, or one of 12 and a copy of 4.
	longer := slices.Concat([]byte{16, 15 << 2}, plain)
	sameLength := slices.Concat([]byte{16, 11 << 2}, plain[:12], []byte{1, 12})

	for _, c := range []struct {
		writer string
		stored []byte
	}{
		{"parquet-cpp version 1.5.1-SNAPSHOT", longer},
		{"parquet-cpp version 1.5.1-SNAPSHOT", sameLength},
		{"a tool that copies pages", longer},
		{"parquet-cpp-arrow version 21.0.0", plain},
	} {
		page := pt.Page{Header: format.PageHeader{
			Type: format.DataPageV2, UncompressedPageSize: int32(len(plain)),
			DataPageHeaderV2: thrift.New(format.DataPageHeaderV2{NumValues: 4, NumRows: 4, IsCompressed: thrift.New(false)}),
		}}
		file := pt.File(4, []pt.Field{pt.Leaf("k", format.Required, format.Int32)}, pt.Chunk{
			Codec: format.Snappy,
			Pages: []pt.Page{page.StoredAs(c.stored)},
			Edit:  func(c *format.ColumnChunk) { c.MetaData.NumValues = 4 },
		})
		got, err := keys(t.Context(), column(t, writtenBy(t, c.writer, file), "k"))
		if want := []string{"0:1", "0:2", "0:3", "0:1"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%d bytes by %s: %q, %v; want %q", len(c.stored), c.writer, got, err, want)
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	one := pt.Data(1, format.Plain, pt.Strings("a"))
	edited := func(edit func(*format.ColumnChunk)) []byte {
		return pt.File(1, required, pt.Chunk{Pages: []pt.Page{one}, Edit: edit})
	}
	sound := edited(nil)
	for _, c := range []struct {
		file  []byte
		class error
		cause string
	}{
		{append(slices.Clone(sound[:len(sound)-1]), 'E'), parquet.ErrInvalid, "file is encrypted"},
		{edited(func(c *format.ColumnChunk) { c.CryptoMetadata.Value = &format.EncryptionWithFooterKey{} }), parquet.ErrInvalid, "encrypted"},
		{edited(func(c *format.ColumnChunk) { c.FilePath = "other" }), parquet.ErrInvalid, "another file"},
		{edited(func(c *format.ColumnChunk) { c.MetaData.Codec = format.LZO }), parquet.ErrInvalid, "LZO"},
		{pt.File(1, required, pt.Plain(pt.Data(1, 99, pt.Strings("a")))), parquet.ErrInvalid, "encoding 99"},
		{sound[:len(sound)-9], parquet.ErrDamaged, "cut short"},
		{edited(func(c *format.ColumnChunk) { c.MetaData.NumValues++ }), parquet.ErrDamaged, "the footer says 2"},
		{edited(func(c *format.ColumnChunk) { c.MetaData.TotalCompressedSize = 1 << 60 }), parquet.ErrDamaged, "outside the file"},
		{pt.File(2, required, pt.Plain(one)), parquet.ErrDamaged, "fewer rows"},
		{pt.File(0, required, pt.Plain(one)), parquet.ErrDamaged, "more rows"},
		{pt.File(1, required, pt.Plain(indexes(1, 0))), parquet.ErrDamaged, "has none"},
		{pt.File(1, required, pt.Plain(pt.Dictionary("a"), indexes(1, 1))), parquet.ErrDamaged, "value 1 of a dictionary of 1"},
	} {
		if got, err := allRows(t, c.file); !errors.Is(err, c.class) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %q, %v; want %v that says %q", got, err, c.class, c.cause)
		}
	}
}

func TestEveryPageThatIsUsedHasItsChecksumChecked(t *testing.T) {
	type row struct {
		N    int    `parquet:"n"`
		Text string `parquet:"text,dict"`
	}
	all := make([]row, 3000)
	for i := range all {
		all[i] = row{i, fmt.Sprintf("%0500d", i)}
	}
	data := write(t, all, parquetgo.PageBufferSize(1000))
	lastRow := func() (string, error) {
		cursor := column(t, data, "n").NewCursor(t.Context(), 0)
		defer cursor.Close()
		for range all {
			cursor.Next()
		}
		text, err := cursor.AppendRow(nil)
		return string(text), err
	}

	last := all[len(all)-1]
	if got, err := lastRow(); err != nil || got != fmt.Sprintf(`{"n":%d,"text":%q}`, last.N, last.Text) {
		t.Fatalf("%.40s, %v", got, err)
	}
	data[bytes.Index(data, []byte(last.Text))] ^= 1 // in the dictionary, which a seek passes
	if got, err := lastRow(); !errors.Is(err, parquet.ErrDamaged) || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("%.40s, %v", got, err)
	}
}
