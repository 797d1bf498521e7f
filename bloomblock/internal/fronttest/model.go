package fronttest

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/lookup/guard"
)

// modelStems is so many that most writes are of keys that no filter has held.
const modelStems = 100_000

// pair is one thing on the side of the filter, and the same on that of plain Pebble.
type pair[T any] struct{ ours, plain T }

// model makes the same writes to a database behind the filter and to a plain
// one, and compares their answers. Meanwhile other goroutines write keys that
// nothing deletes, and look them up.
type model struct {
	*fixture
	random *rand.Rand
	config Config

	folders pair[*fixture]
	dbs     pair[DB]
	backup  pair[map[string][]byte]

	recent [][]byte // the keys that the last steps wrote
	serial int      // tells apart what must be unique

	ingested bool // since the last flush

	// The other goroutines' keys since the database was last opened.
	firstSteady int
	nextSteady  atomic.Int64

	total guard.Stats // of all the openings so far
}

func testModel(f *fixture) {
	config := f.eager()
	config.Order = splitOrder // Pebble v1 has range keys only with a Split
	config.Install = true
	runModel(f, config)
}

func testModelWithVersions(f *fixture) {
	config := f.eager()
	config.Order = versionedOrder
	config.Filter.TrustComparer = true
	runModel(f, config)
}

func testModelWithPrefixes(f *fixture) {
	config := f.eager()
	config.Order = splitOrder
	config.NoLog = true
	config.Filter.Prefixes = [][]byte{[]byte("key005"), []byte("steady"), []byte("key000"), []byte("key0001"), []byte("key0099")}
	runModel(f, config)
}

func runModel(f *fixture, config Config) {
	config.Newest = true
	for seed := range uint64(byLength(1, 1, 10)) {
		ours := newFixture(f.TB, f.version)
		m := &model{fixture: ours, random: rand.New(rand.NewPCG(seed, 1)), config: config}
		m.folders = pair[*fixture]{ours, newFixture(f.TB, f.version)}
		m.run(byLength(50, 120, 600))
		if f.Failed() {
			f.Fatalf("with seed %d", seed)
		}
	}
}

func (m *model) run(steps int) {
	concurrent := []func(){
		m.write, m.write, m.write, m.write, m.write, m.write, m.write, m.write, m.writeLargeBatch,
		m.ingest, m.ingest, m.excise, m.flush, m.compact, m.rebuild, m.save,
	}
	alone := []func(){m.reopen, m.runWithoutFilter, m.backUpOrRestore, m.moveToCheckpoint}

	m.open()
	for step := 0; step < steps && !m.Failed(); step++ {
		if step%10 == 9 {
			alone[step/10%len(alone)]()
		} else {
			m.amongOthers(concurrent[m.random.IntN(len(concurrent))])
		}
		m.compareRecent()
	}
	m.check(m.waitReady(m.dbs.ours))
	m.compareAll()
	m.close()

	if m.total.FilterSkips < uint64(steps)/4 || m.total.Builds < 3 || m.total.Loads == 0 || m.total.FailedBuilds > 0 {
		m.Errorf("in %d steps: %+v, with the warnings %s", steps, m.total, m.warnings)
	}
}

func (m *model) open() {
	m.dbs = pair[DB]{ours: m.folders.ours.start(m.config)}
	m.dbs.plain = m.folders.plain.start(plain(m.config))
	m.firstSteady = int(m.nextSteady.Load())
}

func (m *model) close() {
	if m.config.NoLog {
		m.flush()
	}
	m.both(DB.Close)
	if m.dbs.ours.Front() == nil {
		return
	}
	stats := m.dbs.ours.Front().Stats()
	m.total.FilterSkips += stats.FilterSkips
	m.total.Builds += stats.Builds
	m.total.FailedBuilds += stats.FailedBuilds
	m.total.Loads += stats.Loads
}

func (m *model) both(do func(DB) error) {
	m.Helper()
	m.check(do(m.dbs.ours))
	m.check(do(m.dbs.plain))
}

func steadyKey(i int) []byte { return fmt.Appendf(nil, "steady%07d", i) }

// amongOthers runs a step while one goroutine writes steady keys, and two look them up.
func (m *model) amongOthers(step func()) {
	const writes, lookups = 4, 12
	db := m.dbs.ours
	var others sync.WaitGroup
	defer others.Wait()
	others.Go(func() {
		for range writes {
			next := int(m.nextSteady.Load())
			if err := db.Write(Singly, false, sets([][]byte{steadyKey(next)})...); err != nil {
				m.Error(err)
				return
			}
			m.nextSteady.Add(1)
		}
	})
	for range 2 {
		others.Go(func() {
			for back := range lookups {
				if i := int(m.nextSteady.Load()) - 1 - back; i >= m.firstSteady {
					m.checkFinds(db, steadyKey(i))
				}
			}
		})
	}
	step()
}

// keyOf returns a key of a stem, with a version if the comparer has those.
func (m *model) keyOf(stem int) []byte {
	if m.config.Order == versionedOrder {
		return fmt.Appendf(key(stem), "@%d", m.random.IntN(3))
	}
	return key(stem)
}

// pickKey returns a key that was written lately, or more often any key.
func (m *model) pickKey() []byte {
	if len(m.recent) > 0 && m.random.IntN(3) == 0 {
		return m.recent[m.random.IntN(len(m.recent))]
	}
	return m.keyOf(m.random.IntN(modelStems))
}

func (m *model) span() (first, end int) {
	first = m.random.IntN(modelStems)
	return first, first + 1 + m.random.IntN(modelStems/10)
}

func (m *model) value() []byte { return fmt.Append(nil, m.random.Uint64()) }

// draw returns a write, or two for a kind that needs an earlier one.
func (m *model) draw() []Write {
	switch luck := m.random.IntN(100); {
	case luck < 55:
		return []Write{{Kind: Set, Key: m.pickKey(), Value: m.value()}}
	case luck < 75:
		return []Write{{Kind: Merge, Key: m.pickKey(), Value: m.value()}}
	case luck < 85:
		return []Write{{Kind: Delete, Key: m.pickKey()}}
	case luck < 90:
		return []Write{{Kind: DeleteSized, Key: m.pickKey()}}
	case luck < 95:
		m.serial++
		once := key(2*modelStems + m.serial)
		return []Write{{Kind: Set, Key: once, Value: m.value()}, {Kind: SingleDelete, Key: once}}
	case luck < 97:
		return []Write{{Kind: LogData, Key: m.value()}}
	}
	first, end := m.span()
	kind := []Kind{DeleteRange, RangeKeySet}[m.random.IntN(2)]
	return []Write{{Kind: kind, Key: key(first), Value: key(first + 1 + (end-first)/10)}}
}

func (m *model) commit(writes []Write) {
	way := Way(m.random.IntN(int(ways)))
	sync := m.random.IntN(2) == 0
	if m.config.NoLog {
		sync = false
		if way == ByNoSyncWait {
			way = ByCommit
		}
	}
	m.both(func(db DB) error { return db.Write(way, sync, writes...) })
	for _, write := range writes {
		if write.Kind != LogData {
			m.recent = append(m.recent, write.Key)
		}
	}
}

func (m *model) write() {
	var writes []Write
	for range m.random.IntN(30) {
		writes = append(writes, m.draw()...)
	}
	m.commit(writes)
}

// writeLargeBatch makes a batch that Pebble keeps apart from its memtables.
func (m *model) writeLargeBatch() {
	writes := make([]Write, 40)
	for i := range writes {
		writes[i] = Write{Kind: Set, Key: m.pickKey(), Value: bytes.Repeat(m.value(), 100)}
	}
	m.commit(writes)
}

// ingestInto ingests some keys of a span into both databases.
func (m *model) ingestInto(first, end int, ingest func(db DB, path string) error) {
	var added [][]byte
	for stem := first; stem < end; stem += 1 + m.random.IntN(400) {
		added = append(added, m.keyOf(stem))
	}
	m.check(ingest(m.dbs.ours, m.folders.ours.table(m.config, added)))
	m.check(ingest(m.dbs.plain, m.folders.plain.table(m.config, added)))
	m.recent = append(m.recent, added...)
	m.ingested = true
}

func (m *model) ingest() {
	first, end := m.span()
	m.ingestInto(first, end, DB.Ingest)
}

func (m *model) excise() {
	first, end := m.span()
	m.ingestInto(first, end, func(db DB, path string) error { return db.IngestAndExcise(path, key(first), key(end)) })
}

func (m *model) flush() {
	m.both(DB.Flush)
	m.ingested = false
}

func (m *model) compact() {
	first, end := m.span()
	m.both(func(db DB) error { return db.Compact(key(first), key(end)) })
}

func (m *model) rebuild() { m.check(m.dbs.ours.Front().Rebuild(m.Context())) }

func (m *model) save() {
	if err := m.dbs.ours.Front().Save(m.Context()); !errors.Is(err, guard.ErrNotCurrent) {
		m.check(err)
	}
}

func (m *model) reopen() {
	m.close()
	m.open()
	m.check(m.waitReady(m.dbs.ours))
	m.compareAll()
}

func (m *model) runWithoutFilter() {
	m.close()
	filtered := m.config
	m.config = plain(filtered)
	m.open()
	for _, step := range []func(){m.write, m.ingest, m.compact, m.write} {
		step()
	}
	m.close()
	m.config = filtered
	m.open()
}

// backUpOrRestore takes the databases back in time, under a saved filter from later.
func (m *model) backUpOrRestore() {
	m.close()
	if m.backup.ours == nil {
		m.backup.ours = m.folders.ours.backUp()
		m.backup.plain = m.folders.plain.backUp()
	} else {
		m.folders.ours.restore(m.backup.ours)
		m.folders.plain.restore(m.backup.plain)
		m.backup = pair[map[string][]byte]{}
	}
	m.open()
	m.check(m.waitReady(m.dbs.ours))
	m.compareAll()
}

func (m *model) moveToCheckpoint() {
	// A checkpoint of Pebble v1 lacks an ingested file that waits among the memtables, and does not open.
	if m.config.NoLog || m.ingested {
		m.flush()
	}
	m.serial++
	checkpoint := *m.folders.ours
	checkpoint.dir = fmt.Sprint("checkpoint", m.serial)
	m.check(m.dbs.ours.Checkpoint(checkpoint.dir))
	m.close()
	m.folders.ours = &checkpoint
	m.open()
}

func (m *model) compare(key []byte) {
	got, gotFound, err := m.get(m.dbs.ours, key)
	m.check(err)
	want, wantFound, err := m.get(m.dbs.plain, key)
	m.check(err)
	if got != want || gotFound != wantFound {
		m.Fatalf("%s: got %.40q, %v; plain Pebble has %.40q, %v", key, got, gotFound, want, wantFound)
	}
}

func (m *model) compareRecent() {
	const kept = 60
	for _, key := range m.recent {
		m.compare(key)
	}
	m.recent = m.recent[max(0, len(m.recent)-kept):]
	for range 10 {
		m.compare(m.keyOf(m.random.IntN(modelStems)))
	}
}

func (m *model) compareAll() {
	m.checkHidesNothing(m.dbs.ours)
	got, err := m.dbs.ours.Keys()
	m.check(err)
	got = slices.DeleteFunc(got, func(key []byte) bool { return bytes.HasPrefix(key, []byte("steady")) })
	want, err := m.dbs.plain.Keys()
	m.check(err)
	if !slices.EqualFunc(got, want, bytes.Equal) {
		m.Fatalf("the database has %d keys, and plain Pebble %d", len(got), len(want))
	}
}
