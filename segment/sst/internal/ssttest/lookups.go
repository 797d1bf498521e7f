package ssttest

import (
	"fmt"
	"io"
	"testing"

	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/segment/sst"
)

// KeySpace is the number below which the Layers have their keys.
const KeySpace = 60_000

// Key returns the key of that number.
func Key(i int) string { return fmt.Sprintf("user%07d", i) }

// Layer is a sorted run of keys.
type Layer struct{ From, To, Step int }

// Layers are oldest first, and the later ones leave gaps. They hold only even keys.
var Layers = []Layer{
	{From: 2, To: KeySpace, Step: 2},
	{From: 6, To: KeySpace, Step: 6},
	{From: 20_000, To: 50_000, Step: 10},
	{From: 10_000, To: 15_000, Step: 14},
	{From: 30_000, To: 40_000, Step: 22},
}

// Records returns the layer's keys, each with itself as its value.
func (l Layer) Records() []Record {
	var records []Record
	for i := l.From; i < l.To; i += l.Step {
		records = append(records, Record{Key: Key(i), Value: Key(i)})
	}
	return records
}

// FillScript has a real engine write the layers, with some commands after each.
func FillScript(layers []Layer, afterEach ...string) *enginetest.Script {
	script := new(enginetest.Script)
	for _, l := range layers {
		for _, r := range l.Records() {
			script.Add("put", r.Key, r.Value)
		}
		for _, command := range afterEach {
			script.Add(command)
		}
	}
	return script
}

// Traffic is half hits, has repeats, and goes past both ends of the Layers' keys.
func Traffic() [][]byte {
	var keys [][]byte
	for i := range 10_000 {
		keys = append(keys, []byte(Key(i%9000*7)))
	}
	return append(keys, []byte("a"), nil)
}

// Replay replays lookups, and ends the test on an error.
func Replay(t *testing.T, dir string, opts sst.ReplayOptions) *sst.ReplayReport {
	t.Helper()
	r, err := sst.Replay(t.Context(), dir, opts)
	Check(t, err)
	return r
}

// Inspect inspects path, and ends the test on an error.
func Inspect(t *testing.T, path string, opts sst.InspectOptions) *sst.Inspection {
	t.Helper()
	in, err := sst.Inspect(t.Context(), path, opts)
	Check(t, err)
	return in
}

// WantInspectToAgree compares Inspect with Replay on a database of the Layers. The
// misses are spread like the stored keys, as Inspect's estimate assumes.
func WantInspectToAgree(t *testing.T, dir string) {
	t.Helper()
	var misses [][]byte
	for i := 3; i < KeySpace-2; i += 6 {
		misses = append(misses, []byte(Key(i)))
	}
	in := Inspect(t, dir, sst.InspectOptions{Keys: misses})
	replayed := Replay(t, dir, sst.ReplayOptions{Keys: misses}).Runs[0].ReadsPerMiss
	WantNear(t, "inspect's measured reads per miss and the replay's", in.MeasuredWastedReads, replayed, 0.01)
	WantNear(t, "inspect's expected reads per miss and the replay's", in.WastedReads, replayed, 0.3)
}

// PebbleDB is what the tests need of either version of Pebble. Its base level
// must be tiny, which opens every level to ingestion.
type PebbleDB struct {
	Dir         string
	Ingest      func(paths []string) error
	Set         func(key, value []byte) error
	DeleteRange func(start, end []byte) error
	Flush       func() error
	Get         func(key []byte) ([]byte, io.Closer, error)
	// Skips returns Metrics().Filter.Hits.
	Skips func() int64
}

// Fill ingests each of the Layers above the last, and flushes the newest ones again into L0.
func (db PebbleDB) Fill(t *testing.T) {
	for _, l := range Layers {
		tables, err := sst.Export(t.Context(), t.TempDir(), &Source{Records: l.Records()}, sst.ExportOptions{TableBytes: 32 << 10})
		Check(t, err)
		var paths []string
		for _, table := range tables {
			paths = append(paths, table.Path)
		}
		Check(t, db.Ingest(paths))
	}
	for _, l := range Layers[2:] {
		for _, r := range l.Records() {
			Check(t, db.Set([]byte(r.Key), nil))
		}
		Check(t, db.Flush())
	}
}

// WantReplayToMatch fills the database, and compares a replay of the Traffic with Pebble's own counter.
func (db PebbleDB) WantReplayToMatch(t *testing.T) {
	db.Fill(t)
	WantInspectToAgree(t, db.Dir)
	Check(t, db.DeleteRange([]byte(Key(25_000)), []byte(Key(35_000))))
	Check(t, db.Flush())

	var misses uint64
	before := db.Skips()
	for _, key := range Traffic() {
		_, closer, err := db.Get(key)
		if err != nil {
			misses++
			continue
		}
		Check(t, closer.Close())
	}

	r := Replay(t, db.Dir, sst.ReplayOptions{Keys: Traffic()})
	if len(r.Levels) < 4 || r.Misses != misses || r.Lookups != uint64(len(Traffic())) {
		t.Errorf("%d of %d lookups missed in %v, and Pebble has %d misses", r.Misses, r.Lookups, r.Levels, misses)
	}
	WantNear(t, "filter skips", float64(r.Runs[0].FilterSkips), float64(db.Skips()-before), 0.001)
}
