// Package pebblebench is the Pebble v2 of "skipstone bench --vs pebble".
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
//
// The benchmarks of lookups against Pebble are in this package, since they time the
// same four runs. The others against Pebble are in bench/peers/pebble.
package pebblebench

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/internal/bench/rig"
)

// Baseline copies data into two Pebble databases under dir, and returns the four
// runs. The copies take about twice the store's size. It is a [rig.Baseline].
func Baseline(ctx context.Context, dir string, data rig.Data, progress rig.Progress) ([]rig.Engine, error) {
	if err := build(ctx, dir, data, progress); err != nil {
		return nil, err
	}

	var engines []rig.Engine
	allowance := tableAllowance()
	for _, v := range variants {
		engine := v.engine(dir, sizesOf(data))
		if v.dir == overlappingDir && data.Segments > allowance {
			engine.Caveat = fmt.Sprintf("only %d of its tables stay open, and the others are opened for each read; "+
				"raise the limit on open files", allowance)
		}
		engines = append(engines, engine)
	}
	return engines, nil
}

// method is a way to look a key up in Pebble.
type method int

const (
	byGet  method = iota // DB.Get
	bySeek               // SeekPrefixGE on one reused iterator
)

// variant is one database, read by one method.
type variant struct {
	name, about string
	dir         string
	method      method
}

var variants = []variant{
	{"pebble", "Pebble v2, one table per segment, through Get", overlappingDir, byGet},
	{"pebble-seek", "the same tables, through a reused iterator's SeekPrefixGE", overlappingDir, bySeek},
	{"pebble-compacted", "fully compacted, through Get, which ignores L6's filters", compactedDir, byGet},
	{"pebble-compacted-seek", "fully compacted, through SeekPrefixGE with UseL6Filters", compactedDir, bySeek},
}

func (v variant) engine(dir string, size sizes) rig.Engine {
	dir = filepath.Join(dir, v.dir)
	openMetered := func(ctx context.Context, meter *rig.Meter) (rig.Session, error) {
		fs := watchedFS{
			FS:         sparingFS{vfs.Default},
			opened:     meter.Opened,
			beforeRead: func(sizeBytes int) error { return meter.Read(ctx, sizeBytes) },
		}
		return open(ctx, dir, size, fs, v.method)
	}
	return rig.Engine{Name: v.name, About: v.about, Dir: dir, Open: openMetered}
}
