package front

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// listing is the files of the tables that were live at one moment.
type listing struct {
	tables []Table // one for each file, newest first
	pin    io.Closer
}

// list returns the live files, which stay on disk until the listing is closed.
func (f *Front) list() (*listing, error) {
	if f.unscannable != nil {
		return nil, f.unscannable
	}
	tables, pin, err := f.engine.List()
	if err != nil {
		return nil, err
	}
	l := &listing{pin: pin}

	// The newest are read first, as they are the ones that the pin may have missed.
	slices.SortFunc(tables, func(a, b Table) int { return cmp.Compare(b.Number, a.Number) })
	for _, table := range tables {
		if table.Remote {
			l.close()
			return nil, fmt.Errorf("table %06d is on remote storage: %w", table.Number, errors.ErrUnsupported)
		}
		if last := len(l.tables) - 1; last >= 0 && l.tables[last].Number == table.Number {
			l.tables[last].SizeBytes += table.SizeBytes
		} else {
			l.tables = append(l.tables, table)
		}
	}
	return l, nil
}

// close lets Pebble delete the files. It does nothing to a nil listing.
func (l *listing) close() {
	if l != nil {
		_ = l.pin.Close() // an iterator that has read nothing has no error
	}
}

func (l *listing) sizeBytes() uint64 {
	var total uint64
	for _, table := range l.tables {
		total += table.SizeBytes
	}
	return total
}

// listForScan returns a listing. The keys of every earlier write are in its tables, or have been given to add.
func (f *Front) listForScan(ctx context.Context, add func(key []byte)) (*listing, error) {
	l, early := f.opening.take()
	if l != nil {
		for _, key := range early {
			add(key)
		}
		return l, nil
	}
	if f.written.Load() {
		if err := f.flush(ctx); err != nil {
			return nil, err
		}
	}
	return f.list()
}

// keys is the guard's scan of all keys.
func (f *Front) keys(ctx context.Context, add func(key []byte)) error {
	l, err := f.listForScan(ctx, add)
	if err != nil {
		return err
	}
	return f.scan(ctx, l, map[uint64]bool{}, add)
}

// scan reads the files of a listing that are not done yet, and closes it. If one
// has gone, its keys are in newer files, so it goes on to a newer listing.
func (f *Front) scan(ctx context.Context, l *listing, done map[uint64]bool, add func(key []byte)) error {
	gone := map[uint64]bool{}
	for {
		goneBefore := len(gone)
		err := f.scanListing(ctx, l, done, gone, add)
		l.close()
		if err != nil || len(gone) == goneBefore {
			return err
		}
		l, err = f.list()
		if err != nil {
			return err
		}
	}
}

// scanListing puts each file of a listing in done or in gone. A file that had
// gone before, and is still listed, is lost: that is an error.
func (f *Front) scanListing(ctx context.Context, l *listing, done, gone map[uint64]bool, add func(key []byte)) error {
	for _, table := range l.tables {
		if done[table.Number] {
			continue
		}
		err := f.readKeys(ctx, f.tablePath(table.Number), table, add)
		switch {
		case err == nil:
			done[table.Number] = true
		case errors.Is(err, fs.ErrNotExist) && !gone[table.Number]:
			gone[table.Number] = true
		default:
			return err
		}
	}
	return nil
}

func (f *Front) tablePath(number uint64) string {
	return f.db.FS.PathJoin(f.db.Dir, fmt.Sprintf("%06d.sst", number))
}

// readKeys reports the covered keys in a table's file.
func (f *Front) readKeys(ctx context.Context, path string, table Table, add func(key []byte)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	prefixes, whole := f.coverage.prefixesIn(table)
	if whole {
		prefixes = [][]byte{nil}
	}
	if len(prefixes) == 0 {
		return nil
	}
	return f.withTable(path, func(reader TableReader) error {
		for _, prefix := range prefixes {
			if err := f.readPrefix(ctx, reader, prefix, add); err != nil {
				return err
			}
		}
		return nil
	})
}

// readPrefix reports the covered keys that begin with a prefix, which may be nil.
func (f *Front) readPrefix(ctx context.Context, reader TableReader, prefix []byte, add func(key []byte)) error {
	const keysPerCheck = 1024 // of ctx
	var keys int
	err := reader.Keys(prefix, func(key []byte) bool {
		if prefix != nil && !bytes.HasPrefix(key, prefix) {
			return false
		}
		if f.coverage.covers(key) {
			add(key)
		}
		keys++
		return keys%keysPerCheck != 0 || ctx.Err() == nil
	})
	return cmp.Or(err, ctx.Err())
}

// withTable opens a table's file for the time of use. Pebble's reader panics at
// some files, which from a background scan would end the program.
func (f *Front) withTable(path string, use func(TableReader) error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = fmt.Errorf("the table's reader panicked: %v", problem)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	reader, err := f.engine.OpenTable(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reader.Close()) }()
	return use(reader)
}

// count is the guard's estimate of how many keys a scan would report.
func (f *Front) count(ctx context.Context) (uint64, error) {
	// Read first, so that the keys of a flush that ends meanwhile count twice, and are not missed.
	total := f.unflushedKeys()
	l, err := f.list()
	if err != nil {
		return 0, err
	}
	defer l.close()

	for _, table := range l.tables {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if prefixes, whole := f.coverage.prefixesIn(table); len(prefixes) == 0 && !whole {
			continue
		}
		properties, err := f.propertiesOf(table.Number)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		total += properties.entries
	}
	f.files.keepOnly(l.tables)
	return total, nil
}
