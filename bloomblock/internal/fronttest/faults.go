package fronttest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/skipstone/skipstone/bloomblock/internal/front"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/guard"
)

func testUnusableSavedFilters(f *fixture) {
	config := f.manual()
	other := f.beside("-other")
	other.session(config, func(db DB) { other.flush(db, 5000, 6000) })
	f.session(config, func(db DB) { f.flush(db, 0, 1000) })
	good := f.readFile(front.FileName)

	cleared := bytes.Clone(good)
	clear(cleared[len(good)/4 : len(good)/2])

	const versionOffset, sealedHeaderBytes = 4, 32
	newer := bytes.Clone(good[:sealedHeaderBytes])
	binary.LittleEndian.PutUint32(newer[versionOffset:], 2)
	newer = append(wire.Seal(newer, 0), good[sealedHeaderBytes+wire.ChecksumBytes:]...)

	for _, c := range []struct {
		name    string
		file    []byte
		warning string
	}{
		{"missing", nil, ""},
		{"another database's", other.readFile(front.FileName), ""},
		{"empty", []byte{}, "damaged"},
		{"cut short", good[:len(good)-1], "damaged"},
		{"partly zeros", cleared, "damaged"},
		{"newer", newer, "newer version"},
	} {
		f.check(f.disk.Remove(f.path(front.FileName)))
		if c.file != nil {
			f.writeFile(front.FileName, c.file)
		}
		logged := len(f.warnings.String())
		f.session(config, func(db DB) {
			f.checkFilters(db)
			warnings := f.warnings.String()[logged:]
			if stats := db.Front().Stats(); stats.Loads != 0 || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				f.Errorf("%s: %+v, with the warnings %q", c.name, stats, warnings)
			}
		})
		f.session(config, f.checkLoaded)
	}
}

// failWrites has the disk be full for the files whose paths contain part.
func (f *fixture) failWrites(part string) {
	f.disk.Watch().set(func(action Action, path string) error {
		if action == Writing && strings.Contains(path, part) {
			return syscall.ENOSPC
		}
		return nil
	})
}

func testFullDisk(f *fixture) {
	config := f.manual()
	f.session(config, func(db DB) { f.flush(db, 0, 1000) })

	// Full for the filter's file, for tables too, and for everything. Close must
	// neither hang nor panic, and the last saved filter must stay.
	for i, part := range []string{front.FileName + ".tmp", ".sst", ""} {
		saved := f.readFile(front.FileName)
		db := f.open(config)
		f.set(db, 1000+i*100, 1100+i*100)
		f.failWrites(part)

		if part != ".sst" {
			if err := db.Front().Save(f.Context()); !errors.Is(err, syscall.ENOSPC) {
				f.Errorf("saving with %q full: got %v", part, err)
			}
		}
		f.checkFilters(db)
		logged := len(f.warnings.String())
		if err := db.Close(); err != nil && part != "" {
			f.Errorf("closing with %q full: %v", part, err)
		}
		f.disk.Watch().clear()

		if !bytes.Equal(f.readFile(front.FileName), saved) || len(f.names(front.FileName)) != 1 {
			f.Errorf("with %q full, the saved filter has changed: %q", part, f.names(front.FileName))
		}
		if !strings.Contains(f.warnings.String()[logged:], "cannot save") {
			f.Errorf("with %q full, nothing was logged", part)
		}
		f.session(config, func(db DB) {
			f.checkFinds(db, keys(0, 1100+i*100)...)
			f.checkLoaded(db)
		})
	}

	// A build cannot flush, and tries again by itself.
	f.session(f.eager(), func(db DB) {
		f.set(db, 2000, 2010)
		f.failWrites(front.FileName)
		if err := db.Front().Rebuild(f.Context()); !errors.Is(err, syscall.ENOSPC) {
			f.Errorf("building on a full disk: got %v", err)
		}
		f.checkBypassed(db, guard.BuildFailed)
		f.disk.Watch().clear()
		f.waitUntil(db, "the filter is back", func(s guard.Stats) bool { return s.Current })
		f.checkFilters(db)
	})
}

// An ingestion can cancel a flush or a compaction, which Pebble reports as a background error.
func testCancelledFlush(f *fixture) {
	f.session(f.manual(), func(db DB) {
		f.set(db, 0, 10)
		var cancelled atomic.Bool
		f.disk.Watch().set(func(action Action, path string) error {
			if action == Writing && strings.HasSuffix(path, ".sst") && !cancelled.Swap(true) {
				return f.version.ErrCancelledCompaction
			}
			return nil
		})
		f.check(db.Front().Rebuild(f.Context()))
		if !cancelled.Load() {
			f.Error("the build flushed nothing")
		}
		f.checkFilters(db)
	})
}

func testUnreadableTables(f *fixture) {
	config := f.manual()
	f.session(config, func(db DB) {
		f.flushSeveral(db)

		refuses := func(path string) {
			if err := db.Ingest(path); err == nil || !strings.Contains(err.Error(), path) {
				f.Fatalf("ingesting %s: got %v", path, err)
			}
		}
		refuses("no such file")

		// Pebble would take a table whose middle is damaged.
		const trailerBytes = 2048
		path := f.table(config, keys(10_000, byLength(13_000, 15_000, 100_000)))
		source := &fixture{TB: f.TB, disk: f.disk, dir: "."}
		intact := source.readFile(path)
		for at := len(intact) - trailerBytes; at > 0; at -= len(intact) / byLength(2, 8, 500) {
			damaged := bytes.Clone(intact)
			damaged[at] ^= 1
			source.writeFile(path, damaged)
			refuses(path)
		}
		f.checkFilters(db)

		f.disk.Watch().set(func(action Action, _ string) error {
			if action == Scanning {
				return syscall.EIO
			}
			return nil
		})
		if err := db.Front().Rebuild(f.Context()); !errors.Is(err, syscall.EIO) {
			f.Errorf("building from tables that cannot be read: got %v", err)
		}
		f.checkBypassed(db, guard.BuildFailed)
		f.disk.Watch().clear()
	})
	f.session(config, f.checkFilters)
}

func testBadCalls(f *fixture) {
	for _, bad := range []front.Options{{FalsePositiveRate: 1}, {FalsePositiveRate: -1}, {CheckInterval: -1}, {SpareKeys: 1 << 40}} {
		if _, err := f.disk.OpenDB(f.dir, Config{Filter: &bad}); !errors.Is(err, guard.ErrInvalid) || len(f.names("")) > 0 {
			f.Errorf("%+v: got %v, and the files %q", bad, err, f.names(""))
		}
	}

	// A failed opening must give up the lock, and an open database keep it.
	missing := f.manual()
	missing.ReadOnly = true
	if _, err := f.disk.OpenDB(f.dir, missing); err == nil {
		f.Fatal("opened a database that does not exist")
	}
	db := f.open(f.manual())
	if _, err := f.disk.OpenDB(f.dir, f.manual()); err == nil {
		f.Fatal("opened a database twice")
	}
	f.check(db.Close())

	_, _, getErr := db.Get(key(0))
	for i, err := range []error{getErr, db.Write(Singly, false, sets(keys(0, 1))...), f.waitReady(db), db.Close()} {
		if !errors.Is(err, f.version.ErrClosed) {
			f.Errorf("call %d after Close: got %v, want Pebble's ErrClosed", i, err)
		}
	}
}
