package pebblev1

import (
	"errors"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
)

func (e *engine) OpenTable(path string) (front.TableReader, error) {
	file, err := e.files.Open(path)
	if err != nil {
		return nil, err
	}
	readable, err := sstable.NewSimpleReadable(readAheadFile{File: file, reader: front.NewReadAhead(file)})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	opts := e.opts.MakeReaderOptions()
	opts.Cache = nil
	reader, err := sstable.NewReader(readable, opts) // which closes the file if it fails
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
	properties := &t.reader.Properties
	entries = properties.NumEntries - min(properties.NumEntries, properties.NumDeletions)
	return properties.UserProperties[front.StampProperty], entries, nil
}

func (t tableReader) Keys(from []byte, yield func(key []byte) bool) (err error) {
	// NewCompactionIter would take a pool for the blocks. But under an index of two levels
	// it goes on after a block that it cannot read and forgets the error, which would hide keys.
	iter, err := t.reader.NewIter(nil, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, iter.Close()) }()

	var key *pebble.InternalKey
	if from == nil {
		key, _ = iter.First()
	} else {
		key, _ = iter.SeekGE(from, 0)
	}
	for ; key != nil; key, _ = iter.Next() {
		if !addsKey(key.Kind()) {
			continue
		}
		if !yield(key.UserKey) {
			break
		}
	}
	return iter.Error()
}

// stamper gives a table its front.StampProperty.
type stamper struct{}

func newStamper() pebble.TablePropertyCollector { return stamper{} }

func (stamper) Name() string { return front.StampProperty }

func (stamper) Add(pebble.InternalKey, []byte) error { return nil }

func (stamper) Finish(properties map[string]string) error {
	properties[front.StampProperty] = front.NewStamp()
	return nil
}
