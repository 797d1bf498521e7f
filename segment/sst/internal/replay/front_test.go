package replay_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/cockroachkvs"

	"github.com/skipstone/skipstone/bloomblock/pebblev2"
	"github.com/skipstone/skipstone/lookup/guard"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/replay"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

// frontCase is a database with no table filters, so that all skips are those of the filter in front.
type frontCase struct {
	options         func() *pebble.Options
	filter          pebblev2.Options
	stored, lookups [][]byte
	call            string
}

func plainCase() frontCase {
	return frontCase{
		options: func() *pebble.Options { return &pebble.Options{Logger: ssttest.Quiet} },
		stored:  keysOf(ssttest.Layers[0], unchanged),
		lookups: ssttest.Traffic(),
		call:    "pebblev2.Open",
	}
}

// versionedCase has only misses. Half are for another version of a stored row, which the filter passes.
func versionedCase() frontCase {
	c := frontCase{
		options: func() *pebble.Options {
			return &pebble.Options{Logger: ssttest.Quiet, Comparer: &cockroachkvs.Comparer}
		},
		filter: pebblev2.Options{TrustComparer: true},
		call:   "pebblev2.Open under TrustComparer",
	}
	for i := range 4000 {
		row := []byte(ssttest.Key(i))
		if i%2 == 0 {
			c.stored = append(c.stored, cockroachkvs.EncodeMVCCKey(nil, row, 5, 0))
		}
		c.lookups = append(c.lookups, cockroachkvs.EncodeMVCCKey(nil, row, 9, 0))
	}
	return c
}

func (c frontCase) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	db, err := pebble.Open(dir, c.options())
	ssttest.Check(t, err)
	batch := db.NewBatch()
	for _, key := range c.stored {
		ssttest.Check(t, batch.Set(key, nil, nil))
	}
	ssttest.Check(t, errors.Join(batch.Commit(pebble.NoSync), db.Flush(), db.Close()))
	return dir
}

// adopt makes the lookups behind a real filter.
func (c frontCase) adopt(t *testing.T, dir string) guard.Stats {
	db, err := pebblev2.Open(dir, c.options(), c.filter)
	ssttest.Check(t, err)
	defer func() { ssttest.Check(t, db.Close()) }()
	ssttest.Check(t, db.WaitReady(t.Context()))
	for _, key := range c.lookups {
		_, err := db.Has(key)
		ssttest.Check(t, err)
	}
	return db.Stats()
}

func TestTheFrontRunIsWhatOpenThenGives(t *testing.T) {
	for name, c := range map[string]frontCase{"plain": plainCase(), "versioned": versionedCase()} {
		t.Run(name, func(t *testing.T) {
			dir := c.write(t)
			before := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: c.lookups})
			wantVerdict(t, before, fmt.Sprintf(`^Open the database with %s: `, c.call))

			front := before.Run(replay.Front, 0)
			stats := c.adopt(t, dir)
			ssttest.WantNear(t, "filter skips", float64(front.FilterSkips), float64(stats.FilterSkips), 0.005)
			if used := uint64(stats.FilterBytes); used > front.FilterBytes || used < front.FilterBytes/2 {
				t.Errorf("the filter takes %d bytes, and at most %d were promised", used, front.FilterBytes)
			}

			after := ssttest.Replay(t, dir, sst.ReplayOptions{Keys: c.lookups})
			wantVerdict(t, after, fmt.Sprintf(`^Go on opening the database with %s: `, c.call))
			ssttest.WantVerdict(t, dir)
		})
	}
}
