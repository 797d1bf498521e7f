//go:build rocksdb

package rocksdb

import (
	"bytes"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/workload"
)

// fill writes the records as a full compaction leaves them: one sorted level, in
// tables of about the default size.
func fill(d db, records uint64) error {
	const tableKeys = 1_000_000
	type record struct {
		key    [workload.KeyBytes]byte
		number uint64
	}
	all := make([]record, records)
	for i := range records {
		all[i].number = i
		workload.Key(all[i].key[:0], i)
	}
	slices.SortFunc(all, func(a, b record) int { return bytes.Compare(a.key[:], b.key[:]) })
	for table := range slices.Chunk(all, tableKeys) {
		var keys, values []byte
		var valueEnds []uint32
		for _, r := range table {
			keys = append(keys, r.key[:]...)
			values = workload.Value(values, r.key[:], r.number)
			valueEnds = append(valueEnds, uint32(len(values)))
		}
		if err := d.ingest(keys, values, valueEnds); err != nil {
			return err
		}
	}
	return nil
}

// openWarm opens RocksDB's copy of a dataset, with its cache full.
func openWarm(b *testing.B, data rig.Dataset) (d db, dir string) {
	dir = duel.Folder(b, "rocksdb-"+duel.Shape(data), func(dir string) error {
		d, err := open(dir)
		if err != nil {
			return err
		}
		defer d.close()
		return fill(d, data.Records())
	})
	d, err := open(dir)
	duel.Must(b, err)
	b.Cleanup(d.close)
	gets(b, d, duel.NewKeys(data, true)).Warm(duel.CacheFill)
	return d, dir
}

func gets(b *testing.B, d db, keys *duel.Keys) duel.Side {
	const batchKeys = 256
	var batch []byte
	return duel.Side{Name: "rocksdb", Do: func(n int) {
		for ; n > 0; n -= batchKeys {
			size := min(n, batchKeys)
			batch = batch[:0]
			for range size {
				batch = append(batch, keys.Next()...)
			}
			want := 0
			if keys.Present {
				want = size
			}
			found, err := d.count(batch)
			if err != nil || found != want {
				b.Fatalf("found %d keys and not %d, with error %v", found, want, err)
			}
		}
	}}
}

// BenchmarkGet times the mixed workload, with no upkeep, against compacted RocksDB.
func BenchmarkGet(b *testing.B) {
	data := duel.Mixed()
	theirs, theirDir := openWarm(b, data)
	ours, ourDir := duel.OpenWarm(b, data)
	duel.MissAndHit(b, func(b *testing.B, present bool) {
		duel.FillPageCache(b, ourDir, theirDir)
		duel.Run(b, duel.Gets(b, "skipstone", ours, duel.NewKeys(data, present)), gets(b, theirs, duel.NewKeys(data, present)))
		duel.ReportPageCache(b, "skipstone", ourDir)
		duel.ReportPageCache(b, "rocksdb", theirDir)
	})
}

func BenchmarkMissesWhileGrowing(b *testing.B) {
	theirs, _ := openWarm(b, duel.Mixed())
	duel.MissesWhileGrowing(b, gets(b, theirs, duel.AbsentKeys()))
}
