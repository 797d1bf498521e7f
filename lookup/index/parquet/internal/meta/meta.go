// Package meta decodes the Thrift structures of a Parquet file: its footer, and
// the headers and the index of its pages.
//
// The structures have only the fields that a reader of values needs. Statistics
// are most of a footer, and are passed over.
package meta

import (
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Footer is Parquet's FileMetaData.
type Footer struct {
	// Schema is the tree of fields, each before its children.
	Schema    []format.SchemaElement `thrift:"2,required"`
	RowGroups []RowGroup             `thrift:"4,required"`
	CreatedBy string                 `thrift:"6,optional"`
}

// AlwaysCompressed reports whether the file's writer compressed every version 2 page, whatever its header
// says. Before Arrow 3.0 those headers all denied it. Later versions call themselves parquet-cpp-arrow.
func (f *Footer) AlwaysCompressed() bool {
	return strings.HasPrefix(f.CreatedBy, "parquet-cpp version ")
}

// RowGroup has a chunk for each leaf of the schema.
type RowGroup struct {
	Chunks []Chunk `thrift:"1,required"`
	Rows   int64   `thrift:"3,required"`
}

// Chunk is one column of one row group.
type Chunk struct {
	// FilePath is empty unless the pages are in another file.
	FilePath        string `thrift:"1,optional"`
	Pages           *Pages `thrift:"3,optional"`
	PageIndexOffset int64  `thrift:"4,optional"`
	PageIndexBytes  int32  `thrift:"5,optional"`
	// Encryption is nil unless the pages are encrypted.
	Encryption *struct{} `thrift:"8,optional"`
}

// Pages is Parquet's ColumnMetaData: where a chunk's pages are.
type Pages struct {
	Type             format.Type             `thrift:"1,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"` // nulls included
	StoredBytes      int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
}

// PageIndex is Parquet's OffsetIndex: the offset and the first row of each data page.
type PageIndex struct {
	Pages []format.PageLocation `thrift:"1,required"`
}

// PageHeader stands before each page. Its Type says which of the last three fields is set.
type PageHeader struct {
	Type        format.PageType `thrift:"1,required"`
	PlainBytes  int32           `thrift:"2,required"`
	StoredBytes int32           `thrift:"3,required"`
	// CRC is of the stored bytes, or 0 if the writer gave none.
	CRC int32 `thrift:"4,optional"`

	V1         thrift.Null[DataPageV1]     `thrift:"5,optional"`
	Dictionary thrift.Null[DictionaryPage] `thrift:"7,optional"`
	V2         thrift.Null[DataPageV2]     `thrift:"8,optional"`
}

// DictionaryPage describes a page of distinct values.
type DictionaryPage struct {
	Values   int32           `thrift:"1,required"`
	Encoding format.Encoding `thrift:"2,required"`
}

// DataPageV1 describes a page whose levels are compressed with its values.
type DataPageV1 struct {
	Values             int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

// DataPageV2 describes a page whose levels are never compressed.
type DataPageV2 struct {
	Values          int32             `thrift:"1,required"`
	Encoding        format.Encoding   `thrift:"4,required"`
	DefinitionBytes int32             `thrift:"5,required"`
	RepetitionBytes int32             `thrift:"6,required"`
	Compressed      thrift.Null[bool] `thrift:"7,optional"` // true if it is absent
}
