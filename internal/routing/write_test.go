package routing

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
)

func TestWriteRefuses(t *testing.T) {
	m := randomModel(1, 2, 10)
	s, b, closed := m.write(t, singles(2), 0.01), m.builder(t, 0), m.builder(t, 0)
	_ = closed.Close()
	two, salted := testSpec(singles(2), 0.01), testSpec(singles(2), 0.01)
	salted.Salt++
	for name, c := range map[string]struct {
		spec   Spec
		inputs []Input
		want   error
	}{
		"no rate":                   {testSpec(singles(2), math.NaN()), []Input{{Stored: s}}, fault.ErrInvalid},
		"an empty group":            {testSpec([]int{2, 0}, 0.01), []Input{{Stored: s}}, fault.ErrInvalid},
		"a member that none gives":  {testSpec(singles(3), 0.01), []Input{{Stored: s}}, fault.ErrInvalid},
		"a member left unmapped":    {two, []Input{{Builder: b, Members: []int{0}}, {Stored: s}}, fault.ErrInvalid},
		"a member beyond the last":  {two, []Input{{Stored: s, Members: []int{0, 2}}}, fault.ErrInvalid},
		"a filter of another salt":  {salted, []Input{{Stored: s}}, fault.ErrInvalid},
		"one builder as two inputs": {two, []Input{{Builder: b}, {Builder: b}}, fault.ErrInvalid},
		"an empty input":            {two, []Input{{}}, fault.ErrInvalid},
		"a closed builder":          {two, []Input{{Builder: closed}}, fault.ErrClosed},
	} {
		if _, err := Write(t.Context(), io.Discard, c.spec, c.inputs); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}

func TestABuilderThatLosesEntriesWritesNothing(t *testing.T) {
	m := randomModel(1, 1, 5000)
	damaged := m.builder(t, 1)
	must(damaged.spill.file.WriteAt([]byte("bad disk"), 100))

	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, filepath.Join(t.TempDir(), "missing"))
	}
	full := NewBuilder(testSalt, 1)
	defer func() { _ = full.Close() }()
	for _, hash := range m[0] {
		_ = full.Add(0, hash)
	}
	for b, want := range map[*Builder]error{damaged: fault.ErrDamaged, full: fault.ErrIO} {
		if _, err := Write(t.Context(), io.Discard, testSpec(singles(1), 0.01), []Input{{Builder: b}}); !errors.Is(err, want) {
			t.Errorf("%v, want %v", err, want)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestSeveralStripes(t *testing.T) {
	const count, members = 2_500_000, 5
	s := write(t, singles(members), 0.01, Input{Builder: generated(t, 0, count, members)})
	if len(s.Shape.extents) < 3 {
		t.Fatalf("%d stripes", len(s.Shape.extents))
	}
	if err := Verify(t.Context(), s); err != nil {
		t.Fatal(err)
	}
	merged := write(t, singles(members), 0.0001, Input{Stored: s})
	if reads := s.File.(*memFile).reads.Load(); reads > int64(2*len(s.Shape.extents)+1) {
		t.Errorf("a check and a merge of %d stripes took %d reads", len(s.Shape.extents), reads)
	}
	for _, f := range []*Filter{must(Load(t.Context(), merged)), NewCache(1 << 30).Open(merged)} {
		for hash := uint64(0); hash < count; hash += 37 {
			if got := drain(must(f.Find(t.Context(), hash))); !slices.Contains(got, int(hash%members)) {
				t.Fatalf("hash %d has numbers %v", hash, got)
			}
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		w    writerFunc
		want error
	}{
		{func([]byte) (int, error) { return 0, io.ErrShortWrite }, io.ErrShortWrite},
		{func(p []byte) (int, error) { cancel(); return len(p), nil }, context.Canceled},
	} {
		_, err := Write(ctx, c.w, testSpec(singles(members), 0.01), []Input{{Stored: s}})
		if _, blamed := errors.AsType[*InputError](err); !errors.Is(err, c.want) || blamed {
			t.Errorf("%v, want %v", err, c.want)
		}
	}
}
