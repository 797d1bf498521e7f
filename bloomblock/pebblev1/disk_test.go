package pebblev1_test

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/objstorage/remote"
	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"
	"github.com/cockroachdb/pebble/vfs/errorfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/bloomblock/internal/fronttest"
	"github.com/skipstone/skipstone/bloomblock/pebblev1"
	"github.com/skipstone/skipstone/internal/test/pebbletest"
)

var version = fronttest.Version{
	Name:                   "v1",
	NewMemory:              func() fronttest.Disk { return newDisk(vfs.NewStrictMem()) },
	NewLocal:               func() fronttest.Disk { return newDisk(vfs.Default) },
	ErrNotFound:            pebble.ErrNotFound,
	ErrClosed:              pebble.ErrClosed,
	ErrCancelledCompaction: pebble.ErrCancelledCompaction,
}

// disk is a fronttest.Disk.
type disk struct {
	front.FS
	files  vfs.FS
	remote remote.Storage
	watch  fronttest.Watch
}

func newDisk(files vfs.FS) *disk {
	return &disk{FS: pebblev1.FileSystem(files), files: files, remote: remote.NewInMem()}
}

func (d *disk) Watch() *fronttest.Watch           { return &d.watch }
func (d *disk) List(dir string) ([]string, error) { return d.files.List(dir) }

func (d *disk) MakeDir(dir string) error {
	if err := d.files.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	above := d.files.PathDir(dir)
	if above == "." {
		above = "/" // the only name that the MemFS of Pebble 1.1.2 has for it
	}
	parent, err := d.files.OpenDir(above)
	if err != nil {
		return err
	}
	return errors.Join(parent.Sync(), parent.Close())
}

func (d *disk) Crash(uint64) { d.files.(*vfs.MemFS).SetIgnoreSyncs(true) }

func (d *disk) Restart() fronttest.Disk {
	memory := d.files.(*vfs.MemFS)
	memory.ResetToSyncedState()
	memory.SetIgnoreSyncs(false)
	return newDisk(memory)
}

// watched returns the file system as a database gets it.
func (d *disk) watched() vfs.FS {
	before := func(op errorfs.Op, path string) error {
		if op.OpKind() == errorfs.OpKindWrite && op != errorfs.OpFileClose {
			return d.watch.Before(fronttest.Writing, path)
		}
		return d.watch.Before(fronttest.Reading, path)
	}
	return scanCountingFS{FS: errorfs.Wrap(d.files, errorfs.InjectorFunc(before)), watch: &d.watch}
}

// scanCountingFS tells the filter's openings of tables from Pebble's, which have options.
type scanCountingFS struct {
	vfs.FS
	watch *fronttest.Watch
}

func (s scanCountingFS) Open(path string, opts ...vfs.OpenOption) (vfs.File, error) {
	file, err := s.FS.Open(path, opts...)
	if err != nil || len(opts) > 0 || !strings.HasSuffix(path, ".sst") {
		return file, err
	}
	return scannedFile{File: file, path: path, watch: s.watch}, nil
}

type scannedFile struct {
	vfs.File
	path  string
	watch *fronttest.Watch
}

func (f scannedFile) ReadAt(dst []byte, offset int64) (int, error) {
	return f.watch.ReadTable(f.path, f.File, dst, offset)
}

// silentLogger ends a test where Pebble would end the process.
type silentLogger struct{}

func (silentLogger) Infof(string, ...any)              {}
func (silentLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

const remoteLocator = "remote"

func (d *disk) options(config fronttest.Config) *pebble.Options {
	opts := &pebble.Options{
		FS:                          d.watched(),
		Logger:                      silentLogger{},
		Comparer:                    comparerOf(config.Order),
		ReadOnly:                    config.ReadOnly,
		DisableWAL:                  config.NoLog,
		DisableAutomaticCompactions: config.NoCompactions,
		Levels:                      make([]pebble.LevelOptions, 1),
	}
	if config.HashWorkload {
		opts.FS = scanCountingFS{FS: d.files, watch: &d.watch} // so that Pebble's own I/O is not slowed
		opts.MemTableSize = 32 << 20
		opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	} else {
		opts.MemTableSize = 128 << 10
		opts.LBaseMaxBytes = 64 << 10
		opts.Levels[0].TargetFileSize = 16 << 10
		opts.L0StopWritesThreshold = 100
		opts.Levels[0].IndexBlockSize = 128 // so that all but the smallest tables have an index of two levels
	}

	if config.Newest {
		opts.FormatMajorVersion = pebble.FormatNewest
		opts.Experimental.RemoteStorage = remote.MakeSimpleFactory(map[remote.Locator]remote.Storage{remoteLocator: d.remote})
	}
	return opts
}

func comparerOf(order *fronttest.Order) *pebble.Comparer {
	if order == nil {
		return nil
	}
	comparer := *pebble.DefaultComparer
	comparer.Split = order.Split
	if order.Compare != nil {
		comparer.Compare = order.Compare
		comparer.Equal = func(a, b []byte) bool { return order.Compare(a, b) == 0 }
		comparer.Separator = pebbletest.WholeKey
		comparer.Successor = func(dst, a []byte) []byte { return append(dst, a...) }
		comparer.AbbreviatedKey = func([]byte) uint64 { return 0 }
	}
	return &comparer
}

func (d *disk) OpenDB(dir string, config fronttest.Config) (fronttest.DB, error) {
	opts := d.options(config)
	cacheBytes := int64(8 << 20)
	if config.HashWorkload {
		cacheBytes = 256 << 20
	}
	opts.Cache = pebble.NewCache(cacheBytes)
	defer opts.Cache.Unref()
	if config.Install {
		if err := pebblev1.Install(opts, bloomblock.Options{}); err != nil {
			return nil, err
		}
	}

	if config.Filter == nil {
		db, err := pebble.Open(dir, opts)
		return &testDB[pebble.Batch, *pebble.Batch]{eitherDB: db, disk: d, config: config}, err
	}
	db, err := pebblev1.Open(dir, opts, *config.Filter)
	if err != nil {
		return nil, err
	}
	return &testDB[pebblev1.Batch, *pebblev1.Batch]{eitherDB: db, front: pebblev1.FrontOf(db), disk: d, config: config}, nil
}

func (d *disk) WriteTable(path string, keys [][]byte, config fronttest.Config) error {
	file, err := d.files.Create(path)
	if err != nil {
		return err
	}
	opts := d.options(config)
	opts.EnsureDefaults()
	writerOptions := opts.MakeWriterOptions(0, opts.FormatMajorVersion.MaxTableFormat())
	writer := sstable.NewWriter(objstorageprovider.NewFileWritable(file), writerOptions)
	for _, key := range keys {
		err = errors.Join(err, writer.Set(key, []byte("ingested")))
	}
	return errors.Join(err, writer.Close())
}

// upload writes a table to remote storage, and describes it without its bounds.
func (d *disk) upload(keys [][]byte, config fronttest.Config) (pebble.ExternalFile, error) {
	name := front.NewStamp()
	onRemote := newDisk(vfs.NewMem())
	if err := onRemote.WriteTable(name, keys, config); err != nil {
		return pebble.ExternalFile{}, err
	}
	file, err := onRemote.Open(name)
	if err != nil {
		return pebble.ExternalFile{}, err
	}
	object, err := d.remote.CreateObject(name)
	if err != nil {
		return pebble.ExternalFile{}, errors.Join(err, file.Close())
	}
	size, err := io.Copy(object, file)
	external := pebble.ExternalFile{Locator: remoteLocator, ObjName: name, Size: uint64(size), HasPointKey: true}
	return external, errors.Join(err, object.Close(), file.Close())
}
