// Package pebblebench adds Pebble v2 to a comparison made by package bench.
//
// Each segment becomes one table, with Pebble's Bloom filter at about the
// store's bits per key. Pebble gets the same size of cache, and the settings
// under which its point lookups were fastest. There are four runs:
//
//	pebble                 DB.Get, on tables that overlap as the segments do
//	pebble-seek            the same tables, through one reused iterator
//	pebble-compacted       DB.Get, after a full compaction
//	pebble-compacted-seek  the compacted tables, through one reused iterator
//
// Pebble is not meant to keep so many overlapping tables, so the compacted runs
// are the ones to beat. DB.Get ignores the filters of the last level, where a
// compacted database lives. The iterator, with SeekPrefixGE and UseL6Filters,
// uses them.
package pebblebench

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/internal/bench/rig"
)

// Baseline returns Pebble, for [bench.Options]. Its copies of the data take
// about twice the store's size in the temporary folder.
func Baseline() bench.Baseline {
	return bench.Baseline(rig.NewBaseline(func(ctx context.Context, dir string, data rig.Data, progress rig.Progress) ([]rig.Engine, error) {
		if err := build(ctx, dir, data, progress); err != nil {
			return nil, err
		}
		var engines []rig.Engine
		for _, v := range variants {
			engine := v.engine(dir, sizesOf(data))
			if held := tableAllowance(); v.dir == overlappingDir && data.Segments > held {
				engine.Caveat = fmt.Sprintf("only %d of its tables stay open, and the others are opened for each read; raise the limit on open files", held)
			}
			engines = append(engines, engine)
		}
		return engines, nil
	}))
}

// variant is one database, read in one way.
type variant struct {
	name, about string
	dir         string
	seek        bool
}

var variants = []variant{
	{"pebble", "Pebble v2, one table per segment, through Get", overlappingDir, false},
	{"pebble-seek", "the same tables, through a reused iterator's SeekPrefixGE", overlappingDir, true},
	{"pebble-compacted", "fully compacted, through Get, which ignores L6's filters", compactedDir, false},
	{"pebble-compacted-seek", "fully compacted, through SeekPrefixGE with UseL6Filters", compactedDir, true},
}

func (v variant) engine(dir string, size sizes) rig.Engine {
	dir = filepath.Join(dir, v.dir)
	return rig.Engine{Name: v.name, About: v.about, Dir: dir, Open: func(ctx context.Context, meter *rig.Meter) (rig.Session, error) {
		fs := watchedFS{FS: sparingFS{vfs.Default}, opened: meter.Opened, beforeRead: func(sizeBytes int) error { return meter.Read(ctx, sizeBytes) }}
		return open(ctx, dir, size, fs, v.seek)
	}}
}
