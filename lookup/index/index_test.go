package index_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

func open(t testing.TB, storage store.Storage, opts index.Options) *index.Index {
	t.Helper()
	opts.Create = true
	x, err := index.Open(t.Context(), storage, opts)
	wantNoError(t, err)
	t.Cleanup(func() { wantNoError(t, x.Close()) })
	return x
}

func wantNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hostFile has keys by part.
type hostFile struct {
	index.File
	parts map[int64][]string
}

func (f hostFile) keys(add func(int64, []byte) error) error {
	for part, keys := range f.parts {
		for _, key := range keys {
			if err := add(part, []byte(key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func commit(t testing.TB, x *index.Index, files ...hostFile) {
	t.Helper()
	batch := x.NewBatch(t.Context())
	for _, f := range files {
		wantNoError(t, batch.Add(f.File, f.keys))
	}
	wantNoError(t, batch.Commit(t.Context()))
}

func viewOf(t testing.TB, x *index.Index, files ...hostFile) *index.View {
	t.Helper()
	var list []index.File
	for _, f := range files {
		list = append(list, f.File)
	}
	v, err := x.View(list)
	wantNoError(t, err)
	return v
}

func lookUp(t testing.TB, v *index.View, key string) []index.Candidate {
	t.Helper()
	found, err := v.AppendCandidates(t.Context(), nil, []byte(key))
	wantNoError(t, err)
	return found
}

// exact makes false positives too rare for a test to meet.
var exact = index.Options{WastedReads: 1e-9}

// hostModel is the host's files, and the versions of them that the index has been given.
type hostModel struct {
	files   []hostFile
	indexed map[string]string
	random  *rand.Rand
}

// change gives one file other keys, and mostly tells the batch.
func (m *hostModel) change(t *testing.T, batch *index.Batch, version string) {
	f := &m.files[m.random.IntN(len(m.files))]
	f.Version, f.parts = version, map[int64][]string{}
	for range m.random.IntN(40) {
		part := m.random.Int64N(3) << 40
		f.parts[part] = append(f.parts[part], fmt.Sprint(m.random.IntN(60)))
	}
	switch m.random.IntN(6) {
	case 0: // the index is not told
	case 1:
		wantNoError(t, batch.Remove(f.Name))
		delete(m.indexed, f.Name)
	default:
		wantNoError(t, batch.Add(f.File, f.keys))
		m.indexed[f.Name] = f.Version
	}
}

func (m *hostModel) candidates(key string) []index.Candidate {
	var found []index.Candidate
	for i, f := range slices.Backward(m.files) {
		if m.indexed[f.Name] != f.Version {
			found = append(found, index.Candidate{File: i, Part: index.WholeFile})
			continue
		}
		for part := int64(2 << 40); part >= 0; part -= 1 << 40 {
			if slices.Contains(f.parts[part], key) {
				found = append(found, index.Candidate{File: i, Part: part})
			}
		}
	}
	return found
}

func (m *hostModel) check(t *testing.T, x *index.Index, round int) {
	if got := len(x.Files()); got != len(m.indexed) {
		t.Fatalf("round %d: %d files, want %d", round, got, len(m.indexed))
	}
	v := viewOf(t, x, m.files...)
	for n := range 62 {
		key := fmt.Sprint(n)
		if got, want := lookUp(t, v, key), m.candidates(key); !slices.Equal(got, want) {
			t.Fatalf("round %d, key %s: got %v, want %v", round, key, got, want)
		}
	}
}

func TestCandidatesAreThoseOfAModel(t *testing.T) {
	for _, cacheBytes := range []int64{0, 1 << 10} {
		mem, opts := storagetest.NewMem(), exact
		opts.FilterCacheBytes = cacheBytes
		writers := []*index.Index{open(t, mem, opts), open(t, mem, opts)}
		m := hostModel{files: make([]hostFile, 30), indexed: map[string]string{}, random: rand.New(rand.NewPCG(1, 2))}
		for i := range m.files {
			m.files[i].Name, m.files[i].Version = fmt.Sprint("file", i), "0"
		}
		for round := range 150 {
			x := writers[m.random.IntN(2)]
			batch := x.NewBatch(t.Context())
			for change := range m.random.IntN(5) {
				m.change(t, batch, fmt.Sprint(round, ".", change))
			}
			wantNoError(t, batch.Commit(t.Context()))
			if round%10 == 0 {
				x = open(t, mem, opts)
			}
			m.check(t, x, round)
		}
	}
}

func TestAFileWhoseKeysFailIsNotAdded(t *testing.T) {
	x, errRead := open(t, storagetest.NewMem(), exact), errors.New("cannot read")
	good := hostFile{index.File{Name: "good", Version: "1"}, map[int64][]string{7: {"k"}}}
	bad := hostFile{File: index.File{Name: "bad", Version: "1"}}
	batch := x.NewBatch(t.Context())
	for want, err := range map[error]error{
		errRead:          batch.Add(bad.File, func(add func(int64, []byte) error) error { return errors.Join(add(0, []byte("k")), errRead) }),
		store.ErrInvalid: batch.Add(bad.File, func(add func(int64, []byte) error) error { _ = add(-1, []byte("k")); return nil }),
	} {
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if err := batch.Add(index.File{Name: "bad"}, good.keys); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("an empty version gave %v", err)
	}
	wantNoError(t, errors.Join(batch.Add(good.File, good.keys), batch.SetMetadata([]byte("mine")), batch.Commit(t.Context())))
	if got := fmt.Sprintf("%v %s", lookUp(t, viewOf(t, x, good, bad), "k"), x.Metadata()); got != "[{1 -1} {0 7}] mine" {
		t.Errorf("got %s", got)
	}
	if err := batch.Remove("good"); !errors.Is(err, store.ErrClosed) {
		t.Errorf("an ended batch gave %v", err)
	}
}

func TestANewBudgetHoldsForTheFilesThatAreThere(t *testing.T) {
	mem, keys := storagetest.NewMem(), make([]string, 5000)
	for i := range keys {
		keys[i] = fmt.Sprint(i)
	}
	f := hostFile{index.File{Name: "f", Version: "1"}, map[int64][]string{0: keys}}
	commit(t, open(t, mem, index.Options{WastedReads: 0.5}), f)
	x := open(t, mem, exact)
	commit(t, x)
	v := viewOf(t, x, f)
	for _, key := range keys {
		if hit, miss := lookUp(t, v, key), lookUp(t, v, "-"+key); len(hit) != 1 || len(miss) != 0 {
			t.Fatalf("%s gave %v, and an absent key %v", key, hit, miss)
		}
	}
	absent := []byte("absent")
	if n := testing.AllocsPerRun(10, func() { _, _ = v.AppendCandidates(t.Context(), nil, absent) }); n != 0 {
		t.Errorf("a miss makes %v allocations", n)
	}
}
