// Package parquettest builds Parquet files from their pages, for tests of what
// parquet-go does not write: other writers' habits, damage, and files that
// stand for far more than their size.
package parquettest

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Field is a node of a schema, followed by all the nodes below it.
type Field []format.SchemaElement

// Leaf returns a field of values.
func Leaf(name string, repetition format.FieldRepetitionType, kind format.Type) Field {
	return Field{{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(kind)}}
}

// Group returns a field of fields.
func Group(name string, repetition format.FieldRepetitionType, children ...Field) Field {
	head := Field{{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(len(children)))}}
	return append(head, slices.Concat(children...)...)
}

// As annotates a field as old writers do, with a converted type alone.
func (f Field) As(annotation deprecated.ConvertedType) Field {
	f[0].ConvertedType = thrift.New(annotation)
	return f
}

// Page is a header, and the bytes that are stored after it.
type Page struct {
	Header format.PageHeader
	Stored []byte
}

func newPage(kind format.PageType, body []byte) Page {
	size := int32(len(body))
	return Page{Header: format.PageHeader{Type: kind, UncompressedPageSize: size, CompressedPageSize: size}, Stored: body}
}

// Data returns a version 1 page. Its body is the repetition levels, the definition levels and the values.
func Data(values int, e format.Encoding, body ...[]byte) Page {
	p := newPage(format.DataPage, slices.Concat(body...))
	p.Header.DataPageHeader = thrift.New(format.DataPageHeader{
		NumValues: int32(values), Encoding: e, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})
	return p
}

// Dictionary returns a dictionary page of strings.
func Dictionary(values ...string) Page {
	p := newPage(format.DictionaryPage, Strings(values...))
	p.Header.DictionaryPageHeader = thrift.New(format.DictionaryPageHeader{NumValues: int32(len(values))})
	return p
}

// StoredAs returns the page with its body in a compressed form.
func (p Page) StoredAs(stored []byte) Page {
	p.Stored = stored
	p.Header.CompressedPageSize = int32(len(stored))
	return p
}

// Zstd returns the page compressed with zstd.
func (p Page) Zstd() Page {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)) // the options are valid
	return p.StoredAs(encoder.EncodeAll(p.Stored, nil))
}

// Bytes returns the page as a file has it.
func (p Page) Bytes() []byte { return append(marshal(&p.Header), p.Stored...) }

// Strings encodes values of BYTE_ARRAY as PLAIN.
func Strings(values ...string) (plain []byte) {
	for _, value := range values {
		plain = binary.LittleEndian.AppendUint32(plain, uint32(len(value)))
		plain = append(plain, value...)
	}
	return plain
}

// Run encodes a level or an index of up to 8 bits that stands count times.
func Run(count int, value byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(count)<<1), value)
}

// Levels puts their length before runs, as a version 1 page does.
func Levels(runs ...[]byte) []byte { return Strings(string(slices.Concat(runs...))) }

// Chunk is the pages of one column.
type Chunk struct {
	Codec format.CompressionCodec
	Pages []Page
	// Edit, if set, changes what the footer says of the chunk.
	Edit func(*format.ColumnChunk)
}

// Plain returns a chunk that is not compressed.
func Plain(pages ...Page) Chunk { return Chunk{Pages: pages} }

// File returns a file of one row group, with a chunk for each leaf of its top-level fields.
func File(rows int64, fields []Field, chunks ...Chunk) []byte {
	schema := Group("schema", format.Required, fields...)
	leaves := slices.DeleteFunc(slices.Clone(schema), func(e format.SchemaElement) bool { return !e.Type.Valid })

	file := bytes.NewBufferString("PAR1")
	group := format.RowGroup{NumRows: rows}
	for i, chunk := range chunks {
		pages := format.ColumnMetaData{Type: leaves[i].Type.V, Codec: chunk.Codec, DataPageOffset: int64(file.Len())}
		for _, page := range chunk.Pages {
			file.Write(page.Bytes())
			pages.NumValues += int64(page.Header.DataPageHeader.V.NumValues)
		}
		pages.TotalCompressedSize = int64(file.Len()) - pages.DataPageOffset

		described := format.ColumnChunk{MetaData: pages}
		if chunk.Edit != nil {
			chunk.Edit(&described)
		}
		group.Columns = append(group.Columns, described)
	}

	footer := marshal(&format.FileMetaData{
		Version: 1, Schema: []format.SchemaElement(schema), NumRows: rows, RowGroups: []format.RowGroup{group},
	})
	file.Write(footer)
	file.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))))
	file.WriteString("PAR1")
	return file.Bytes()
}

func marshal[T format.PageHeader | format.FileMetaData](structure *T) []byte {
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	if err != nil {
		panic(err) // these types can always be encoded
	}
	return encoded
}
