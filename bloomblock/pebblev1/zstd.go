package pebblev1

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/sstable"
)

// ErrZstd means that this binary's Pebble v1 cannot read tables compressed
// with zstd, its own included, and would report them as corrupt.
//
// Under cgo, Pebble v1 needs version 1.4.5 of github.com/DataDog/zstd. This
// module does not raise that version, but a program may, as it does by
// requiring Pebble v2 too. Snappy, the default, is not affected.
var ErrZstd = errors.New("in this build Pebble v1 cannot read zstd tables: " +
	"build with CGO_ENABLED=0, or add `replace github.com/DataDog/zstd => github.com/DataDog/zstd v1.4.5` to go.mod " +
	"(and build with -tags pebblegozstd if Pebble v2 is linked too)")

// CheckZstd writes a small zstd table in memory and reads it back, and returns
// [ErrZstd] if that fails. Call it if a database has zstd tables though its
// options no longer ask for them, which Install cannot see.
func CheckZstd() error {
	if err := roundTripZstd(); err != nil {
		return fmt.Errorf("%w: %w", ErrZstd, err)
	}
	return nil
}

// roundTripZstd writes a table of one key, and reads it.
func roundTripZstd() error {
	// Pebble stores a block raw unless compression pays.
	value := bytes.Repeat([]byte("zstd"), 1024)
	var table memoryTable
	writer := sstable.NewWriter(&table, sstable.WriterOptions{Compression: sstable.ZstdCompression})
	err := writer.Set([]byte("key"), value)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}

	reader, err := sstable.NewMemReader(table.data, sstable.ReaderOptions{})
	if err != nil {
		return err
	}
	err = readFirstKey(reader)
	return errors.Join(err, reader.Close())
}

func readFirstKey(reader *sstable.Reader) error {
	iter, err := reader.NewIter(nil, nil)
	if err != nil {
		return err
	}
	key, _ := iter.First()
	if err := iter.Close(); err != nil {
		return err
	}
	if key == nil {
		return errors.New("the table's key is missing")
	}
	return nil
}

// memoryTable is an objstorage.Writable.
type memoryTable struct{ data []byte }

func (t *memoryTable) Write(p []byte) error {
	t.data = append(t.data, p...)
	return nil
}

func (*memoryTable) Finish() error { return nil }
func (*memoryTable) Abort()        {}
