package pebblebench

import (
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/rig"
)

// session is a database opened for reading.
type session struct {
	db *pebble.DB
	// iter, if set, serves the lookups instead of DB.Get.
	iter        *pebble.Iterator
	filterBytes int64
}

// open opens the database in dir with every table open and its filter cached,
// as a store's filters are after its own start-up.
func open(ctx context.Context, dir string, size sizes, fs vfs.FS, how method) (*session, error) {
	db, err := openReadOnly(dir, size, fs)
	if err != nil {
		return nil, err
	}
	s := &session{db: db}
	if how == bySeek {
		s.iter, err = db.NewIter(&pebble.IterOptions{UseL6Filters: true})
		if err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	if err := s.touchTables(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func openReadOnly(dir string, size sizes, fs vfs.FS) (*pebble.DB, error) {
	opts := options(size, fs)
	opts.ReadOnly = true
	return pebble.Open(dir, opts)
}

// touchTables makes a lookup in each table, which opens it and caches its filter.
func (s *session) touchTables(ctx context.Context) error {
	tables, err := listTables(s.db)
	if err != nil {
		return err
	}
	for _, table := range tables {
		s.filterBytes += int64(table.Properties.FilterSize)
		// A key that is inside the table's range, and most likely absent.
		key := append(slices.Clip(table.Smallest.UserKey), 0)
		if _, _, err := s.AppendGet(ctx, nil, key); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func listTables(db *pebble.DB) ([]pebble.SSTableInfo, error) {
	levels, err := db.SSTables(pebble.WithProperties())
	return slices.Concat(levels...), err
}

func (s *session) AppendGet(_ context.Context, dst, key []byte) ([]byte, bool, error) {
	if s.iter != nil {
		// Under the default comparer, a key's prefix is the whole key.
		if !s.iter.SeekPrefixGE(key) {
			return dst, false, s.iter.Error()
		}
		value, err := s.iter.ValueAndErr()
		return append(dst, value...), true, err
	}

	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return dst, false, nil
	}
	if err != nil {
		return dst, false, err
	}
	dst = append(dst, value...)
	return dst, true, closer.Close()
}

func (s *session) Filters() rig.Filters { return rig.Filters{SizeBytes: s.filterBytes} }

func (s *session) Close() error {
	var err error
	if s.iter != nil {
		err = s.iter.Close()
	}
	return errors.Join(err, s.db.Close())
}
