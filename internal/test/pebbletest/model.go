package pebbletest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/test/testenv"
)

const (
	stems    = 3000
	versions = 3
)

// view is a database or a snapshot, with what it must hold.
type view struct {
	Reader
	want map[string]string
}

type model struct {
	t         *testing.T
	random    *rand.Rand
	disk      Disk
	versioned bool

	db        DB
	want      map[string]string
	snapshots []view
	no, maybe int64 // the answers of every opening so far
}

func testModel(t *testing.T, disk Disk, versioned bool) {
	steps := 600
	if testenv.Long() {
		steps = 10_000
	} else if testing.Short() {
		steps = 100
	}
	m := &model{t: t, random: rand.New(rand.NewPCG(1, 2)), disk: disk, versioned: versioned, want: map[string]string{}}
	m.open()
	actions := []func(){
		m.write, m.write, m.write, m.write, m.write, m.write, m.write, m.write, m.flush, m.flush, m.flush,
		m.deleteRange, m.compact, m.ingest, m.snapshot, m.reopen,
	}
	for range steps {
		actions[m.random.IntN(len(actions))]()
		for _, v := range append(slices.Clip(m.snapshots), view{m.db, m.want}) {
			for range 20 {
				m.checkStem(v, m.random.IntN(stems))
			}
		}
	}
	for i := range stems {
		m.checkStem(view{m.db, m.want}, i)
	}
	m.close()
	if m.no < int64(steps) || m.maybe < int64(steps) {
		t.Errorf("in %d steps, filters said no %d times and maybe %d", steps, m.no, m.maybe)
	}
}

func (m *model) filter() bloomblock.Options {
	return bloomblock.Options{
		Kind:              bloomblock.Bloom + bloomblock.Kind(m.random.IntN(3)),
		FalsePositiveRate: []float64{0.3, 0.01, 1e-6}[m.random.IntN(3)],
		MaxBytes:          []uint64{0, 0, 256}[m.random.IntN(3)],
		Salt:              m.random.Uint64N(3),
	}
}

func (m *model) open() {
	config := Config{Versioned: m.versioned, PebbleBloom: true, AutoCompact: true}
	for range m.random.IntN(8) {
		config.Filters = append(config.Filters, m.filter())
	}
	m.db = open(m.t, m.disk, config)
}

func (m *model) close() {
	for _, snapshot := range m.snapshots {
		check(m.t, snapshot.Close())
	}
	m.snapshots = nil
	no, maybe := m.db.Answers()
	m.no += no
	m.maybe += maybe
	check(m.t, m.db.Flush())
	check(m.t, m.db.Close())
}

func (m *model) reopen() {
	m.close()
	m.open()
}

// keysOf returns a stem's possible keys in order.
func (m *model) keysOf(i int) (keys [][]byte) {
	if !m.versioned {
		return [][]byte{stem(i)}
	}
	for version := range versions {
		keys = append(keys, fmt.Appendf(stem(i), "@%d", version))
	}
	return keys
}

func (m *model) keyOf(i int) []byte {
	keys := m.keysOf(i)
	return keys[m.random.IntN(len(keys))]
}

func (m *model) value() string { return fmt.Sprint(m.random.Uint64()) }

func (m *model) span() (start, end int) {
	start = m.random.IntN(stems)
	return start, start + 1 + m.random.IntN(stems/10)
}

func (m *model) write() {
	deleting := m.random.IntN(4) == 0 // so that some tables hold only tombstones
	for range m.random.IntN(100) {
		key := m.keyOf(m.random.IntN(stems))
		if deleting {
			delete(m.want, string(key))
			check(m.t, m.db.Delete(key))
		} else {
			m.want[string(key)] = m.value()
			check(m.t, m.db.Set(key, []byte(m.want[string(key)])))
		}
	}
}

func (m *model) flush() { check(m.t, m.db.Flush()) }

func (m *model) deleteRange() {
	start, end := m.span()
	for i := start; i < end; i++ {
		for _, key := range m.keysOf(i) {
			delete(m.want, string(key))
		}
	}
	check(m.t, m.db.DeleteRange(stem(start), stem(end)))
}

func (m *model) compact() {
	start, end := m.span()
	check(m.t, m.db.Compact(stem(start), stem(end)))
}

func (m *model) ingest() {
	var keys [][]byte
	value := m.value()
	start, end := m.span()
	for i := start; i < end; i += 1 + m.random.IntN(5) {
		key := m.keyOf(i)
		keys = append(keys, key)
		m.want[string(key)] = value
	}
	check(m.t, m.db.Ingest(keys, []byte(value), m.filter()))
}

func (m *model) snapshot() {
	if len(m.snapshots) == 2 {
		check(m.t, m.snapshots[0].Close())
		m.snapshots = m.snapshots[1:]
	}
	m.snapshots = append(m.snapshots, view{m.db.Snapshot(), maps.Clone(m.want)})
}

func (m *model) checkStem(v view, i int) {
	var first string
	for _, key := range m.keysOf(i) {
		want, present := v.want[string(key)]
		if got, found, err := v.Get(key); got != want || found != present || err != nil {
			m.t.Fatalf("%s: got %q, %v, %v; want %q, %v", key, got, found, err, want, present)
		}
		if present && first == "" {
			first = string(key)
		}
	}
	if m.versioned {
		if got, err := v.SeekPrefix(stem(i)); got != first || err != nil {
			m.t.Fatalf("seeking %s: got %q, %v; want %q", stem(i), got, err, first)
		}
	}
}
