package pebblev1_test

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev1"
	"github.com/skipstone/skipstone/internal/test/pebbletest"
)

func TestInRealDatabases(t *testing.T) {
	pebbletest.Run(t, func() pebbletest.Disk {
		fs := vfs.NewMem()
		return func(config pebbletest.Config) (pebbletest.DB, error) { return open(fs, config) }
	})
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}

func open(fs vfs.FS, config pebbletest.Config) (pebbletest.DB, error) {
	opts := &pebble.Options{FS: fs, Logger: quietLogger{pebble.DefaultLogger}, DisableAutomaticCompactions: true}
	opts.Levels = make([]pebble.LevelOptions, 1)
	opts.Cache = pebble.NewCache(64 << 20)
	defer opts.Cache.Unref()
	if config.AutoCompact {
		opts.DisableAutomaticCompactions, opts.LBaseMaxBytes, opts.Levels[0].TargetFileSize = false, 4<<10, 4<<10
	}
	if config.Versioned {
		comparer := *pebble.DefaultComparer
		comparer.Name, comparer.Split = "versioned", pebbletest.Split
		comparer.Compare, comparer.Separator = pebbletest.Compare, pebbletest.WholeKey
		comparer.Successor = func(dst, a []byte) []byte { return append(dst, a...) }
		comparer.AbbreviatedKey = func([]byte) uint64 { return 0 }
		opts.Comparer, opts.FormatMajorVersion = &comparer, pebble.FormatNewest
	}
	if len(config.Filters) > 0 {
		if err := pebblev1.Install(opts, config.Filters[0], config.Filters[1:]...); err != nil {
			return nil, err
		}
	} else if config.PebbleBloom {
		opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	}
	opts.EnsureDefaults()
	db, err := pebble.Open("db", opts)
	return database{reader{db}, db, opts}, err
}

type reader struct{ pebble.Reader }

func (r reader) Get(key []byte) (string, bool, error) {
	return pebbletest.Get(r.Reader.Get, pebble.ErrNotFound, key)
}

func (r reader) SeekPrefix(stem []byte) (string, error) {
	iter, err := r.NewIter(&pebble.IterOptions{UseL6Filters: true})
	if err != nil {
		return "", err
	}
	return pebbletest.SeekPrefix(iter, stem)
}

type database struct {
	reader
	db   *pebble.DB
	opts *pebble.Options
}

func (d database) Set(key, value []byte) error   { return d.db.Set(key, value, pebble.NoSync) }
func (d database) Delete(key []byte) error       { return d.db.Delete(key, pebble.NoSync) }
func (d database) DeleteRange(a, b []byte) error { return d.db.DeleteRange(a, b, pebble.NoSync) }
func (d database) Flush() error                  { return d.db.Flush() }
func (d database) Compact(a, b []byte) error     { return d.db.Compact(a, b, false) }
func (d database) Snapshot() pebbletest.Reader   { return reader{d.db.NewSnapshot()} }

func (d database) Answers() (no, maybe int64) {
	answers := d.db.Metrics().Filter
	return answers.Hits, answers.Misses
}

func (d database) Ingest(keys [][]byte, value []byte, filter bloomblock.Options) (err error) {
	opts := d.opts.MakeWriterOptions(0, d.db.FormatMajorVersion().MaxTableFormat())
	if opts.FilterPolicy, err = pebblev1.NewPolicy(filter); err != nil {
		return err
	}
	file, err := d.opts.FS.Create("ingest.sst")
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(file), opts)
	for _, key := range keys {
		err = errors.Join(err, w.Set(key, value))
	}
	return errors.Join(err, w.Close(), d.db.Ingest([]string{"ingest.sst"}))
}

func (d database) Tables() (tables []pebbletest.Table, err error) {
	levels, err := d.db.SSTables(pebble.WithProperties())
	for level, infos := range levels {
		for _, info := range infos {
			p := info.Properties
			tables = append(tables, pebbletest.Table{Level: level, Policy: p.FilterPolicyName, Keys: p.NumEntries, FilterBytes: p.FilterSize})
		}
	}
	return tables, err
}
