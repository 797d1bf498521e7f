package pebblev2

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
)

func (e *engine) OpenTable(path string) (front.TableReader, error) {
	file, err := e.files.Open(path)
	if err != nil {
		return nil, err
	}
	var reader *sstable.Reader
	defer func() {
		if reader == nil { // after a panic too, as at an unknown key schema
			_ = file.Close()
		}
	}()

	readable, err := sstable.NewSimpleReadable(readAheadFile{File: file, reader: front.NewReadAhead(file)})
	if err != nil {
		return nil, err
	}
	reader, err = sstable.NewReader(context.Background(), readable, e.opts.MakeReaderOptions())
	if err != nil {
		return nil, err
	}
	return tableReader{reader}, nil
}

type readAheadFile struct {
	vfs.File
	reader *front.ReadAhead
}

func (f readAheadFile) ReadAt(dst []byte, offset int64) (int, error) {
	return f.reader.ReadAt(dst, offset)
}

func (f readAheadFile) Close() error {
	f.reader.Release()
	return f.File.Close()
}

// tableReader is a front.TableReader.
type tableReader struct{ reader *sstable.Reader }

func (t tableReader) Close() error { return t.reader.Close() }

func (t tableReader) Properties() (stamp string, entries uint64, err error) {
	properties, err := t.reader.ReadPropertiesBlock(context.Background(), nil)
	if err != nil {
		return "", 0, err
	}
	entries = properties.NumEntries - min(properties.NumEntries, properties.NumDeletions)
	return properties.UserProperties[front.StampProperty], entries, nil
}

// blocksInUse are two of the index, and one of data in both its compressed and its plain form.
const blocksInUse = 4

func (t tableReader) Keys(from []byte, yield func(key []byte) bool) (err error) {
	// Without a pool, a program built without cgo would leave each block as garbage.
	var blocks block.BufferPool
	blocks.Init(blocksInUse)
	defer blocks.Release()

	iter, err := t.reader.NewPointIter(context.Background(), sstable.IterOptions{
		FilterBlockSizeLimit: sstable.NeverUseFilterBlock,
		Env:                  sstable.ReadEnv{Block: block.ReadEnv{BufferPool: &blocks}},
		ReaderProvider:       sstable.MakeTrivialReaderProvider(t.reader),
		BlobContext:          sstable.DebugHandlesBlobContext, // a value in a blob file then needs no reader of that file
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, iter.Close()) }()

	entry := iter.First()
	if from != nil && entry != nil {
		entry = iter.SeekGE(from, 0)
	}
	for ; entry != nil; entry = iter.Next() {
		if !addsKey(entry.Kind()) {
			continue
		}
		if !yield(entry.K.UserKey) {
			break
		}
	}
	return iter.Error()
}

// stamper gives a table its front.StampProperty, and its blocks nothing.
type stamper struct{}

func newStamper() pebble.BlockPropertyCollector { return stamper{} }

func (stamper) Name() string { return front.StampProperty }

func (stamper) FinishTable(dst []byte) ([]byte, error) { return append(dst, front.NewStamp()...), nil }

func (stamper) AddPointKey(pebble.InternalKey, []byte) error           { return nil }
func (stamper) AddRangeKeys(sstable.Span) error                        { return nil }
func (stamper) FinishDataBlock(dst []byte) ([]byte, error)             { return dst, nil }
func (stamper) AddPrevDataBlockToIndexBlock()                          {}
func (stamper) FinishIndexBlock(dst []byte) ([]byte, error)            { return dst, nil }
func (stamper) SupportsSuffixReplacement() bool                        { return true }
func (stamper) AddCollectedWithSuffixReplacement(_, _, _ []byte) error { return nil }
