package meta

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/skipstone/skipstone/internal/test/parquettest"
)

func TestAHeaderIsDecodedOrCutShort(t *testing.T) {
	page := parquettest.Data(3, format.Plain, []byte("body"))
	page.Header.DataPageHeader.V.Statistics.MaxValue = []byte("a value that is passed over")
	data := page.Bytes()
	headerBytes := len(data) - len("body")

	var header PageHeader
	if n, err := Decode(data, &header); err != nil || n != headerBytes || header.V1.V.Values != 3 || header.StoredBytes != 4 {
		t.Fatalf("%+v in %d bytes, %v", header, n, err)
	}
	for cut := range headerBytes {
		if _, err := Decode(data[:cut], new(PageHeader)); !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d bytes: %v", cut, err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	for name, level := range map[string]string{"structures": "\xfc", "lists": "\x19", "lists of structures": "\xf9\x1c"} {
		data := append([]byte("\xfc"), bytes.Repeat([]byte(level), 1<<20)...)
		if _, err := Decode(data, new(Footer)); !errors.Is(err, errShape) {
			t.Errorf("%s: %.200v", name, err)
		}
	}
}
