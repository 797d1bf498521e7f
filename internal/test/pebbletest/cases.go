package pebbletest

import (
	"fmt"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/pebblefilter"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

const (
	tableKeys = 2000
	// Batch b of writes has the keys b, b+stride, and so on, so that all
	// batches overlap. The last two remainders are never written.
	stride = 10
)

func stem(i int) []byte { return fmt.Appendf(nil, "key%07d", i) }

func with(filters ...bloomblock.Options) Config { return Config{Filters: filters} }

func flushBatch(t *testing.T, db DB, batch int) {
	t.Helper()
	for i := range tableKeys {
		check(t, db.Set(stem(i*stride+batch), []byte("value")))
	}
	check(t, db.Flush())
}

func checkBatch(t *testing.T, db DB, batch int) {
	t.Helper()
	for i := range tableKeys {
		if _, found, err := db.Get(stem(i*stride + batch)); !found || err != nil {
			t.Fatalf("key %d of batch %d: found %v, error %v", i, batch, found, err)
		}
	}
}

// missCount is the number of absent keys inside the range of every batch.
const missCount = tableKeys - 1

// miss looks those keys up, and returns the filters' answers.
func miss(t *testing.T, db DB) (no, maybe uint64) {
	t.Helper()
	noBefore, maybeBefore := db.Answers()
	for i := range missCount {
		if _, found, err := db.Get(stem(i*stride + stride - 1)); found || err != nil {
			t.Fatalf("absent key %d: found %v, error %v", i, found, err)
		}
	}
	noAfter, maybeAfter := db.Answers()
	return uint64(noAfter - noBefore), uint64(maybeAfter - maybeBefore)
}

func testOldTablesStayFiltered(t *testing.T, disk Disk) {
	for batch, config := range []Config{
		{PebbleBloom: true},
		with(bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01}),
		with(bloomblock.Options{Kind: bloomblock.Blocked, BitsPerKey: 16}),
		with(bloomblock.Options{Kind: bloomblock.Bloom, FalsePositiveRate: 1e-6, Salt: 7}),
	} {
		db := open(t, disk, config)
		flushBatch(t, db, batch)
		no, maybe := miss(t, db)
		if want := uint64(batch+1) * missCount; no+maybe != want {
			t.Errorf("with %d tables, filters answered %d times, want %d", batch+1, no+maybe, want)
		}
		testenv.CheckRateAtMost(t, maybe, no+maybe, 0.012)
		for earlier := range batch + 1 {
			checkBatch(t, db, earlier)
		}
		ours := 0
		for _, table := range tables(t, db) {
			if table.Policy == pebblefilter.Name {
				ours++
			}
		}
		if ours != batch {
			t.Errorf("%d tables have the new policy, want %d", ours, batch)
		}
		check(t, db.Close())
	}
}

func testReadableWithoutAdapter(t *testing.T, disk Disk) {
	db := open(t, disk, with(bloomblock.Options{}))
	flushBatch(t, db, 0)
	check(t, db.Close())

	db = open(t, disk, Config{PebbleBloom: true})
	checkBatch(t, db, 0)
	if no, maybe := miss(t, db); no+maybe != 0 {
		t.Errorf("an unknown filter answered %d times", no+maybe)
	}
	check(t, db.Close())
}

// compactTwo leaves two batches in L6. With one, Pebble would move its table
// and not write it again.
func compactTwo(t *testing.T, db DB) {
	t.Helper()
	flushBatch(t, db, 0)
	flushBatch(t, db, 1)
	check(t, db.Compact(stem(0), stem(tableKeys*stride)))
}

func testFilterPerLevel(t *testing.T, disk Disk) {
	// Until there is much data, L0 compacts straight into L6.
	db := open(t, disk, with(
		bloomblock.Options{Kind: bloomblock.Blocked, BitsPerKey: 20},
		bloomblock.Options{Kind: bloomblock.Bloom, BitsPerKey: 12},
		bloomblock.Options{Kind: bloomblock.Ribbon, BitsPerKey: 6},
	))
	compactTwo(t, db)
	flushBatch(t, db, 2)
	want := map[int]float64{0: 20, 6: 6}
	list := tables(t, db)
	for _, table := range list {
		if bits := 8 * float64(table.FilterBytes) / float64(table.Keys); bits < 0.9*want[table.Level] || bits > 1.1*want[table.Level] {
			t.Errorf("%+v has %.1f bits per key, want %v", table, bits, want[table.Level])
		}
	}
	if len(list) != 2 {
		t.Errorf("tables: %+v", list)
	}
	check(t, db.Close())
}

func testLastLevel(t *testing.T, disk Disk) {
	config := with(bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01})
	config.Versioned = true
	db := open(t, disk, config)
	compactTwo(t, db)
	if no, maybe := miss(t, db); no+maybe != 0 {
		t.Errorf("Get consulted L6 filters %d times; the documented limit is out of date", no+maybe)
	}
	for i := range missCount {
		if key, err := db.SeekPrefix(stem(i*stride + stride - 1)); key != "" || err != nil {
			t.Fatalf("absent stem %d: key %q, error %v", i, key, err)
		}
	}
	no, maybe := db.Answers()
	if no+maybe != missCount {
		t.Errorf("%d seeks had %d answers", missCount, no+maybe)
	}
	testenv.CheckRateAtMost(t, uint64(maybe), missCount, 0.01)
	check(t, db.Close())
}

func testMaxBytes(t *testing.T, disk Disk) {
	const maxBytes = 1500 // 6 bits per key, where the rate asks for 17 or more
	for batch, kind := range []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon} {
		db := open(t, disk, with(bloomblock.Options{Kind: kind, FalsePositiveRate: 1e-5, MaxBytes: maxBytes}))
		flushBatch(t, db, batch)
		for _, table := range tables(t, db) {
			if table.FilterBytes > maxBytes || table.FilterBytes < maxBytes*3/4 {
				t.Errorf("%v: %+v", kind, table)
			}
		}
		checkBatch(t, db, batch)
		if no, maybe := miss(t, db); no < 8*maybe || no == 0 {
			t.Errorf("%v: capped filters said no %d times and maybe %d", kind, no, maybe)
		}
		check(t, db.Close())
	}
}
