package guard_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/guard"
)

func markOf(text string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(text), nil }
}

func saved(t testing.TB, g *guard.Guard[uint64], mark func() ([]byte, error)) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, g.Save(t.Context(), &file, mark))
	return file.Bytes()
}

// load catches up with some keys, and returns the mark.
func load(t testing.TB, g *guard.Guard[uint64], file []byte, lacking ...uint64) (mark string, err error) {
	err = g.Load(t.Context(), bytes.NewReader(file), int64(len(file)), func(_ context.Context, saved []byte, add func([]byte)) error {
		mark = string(saved)
		for _, i := range lacking {
			add(key(i))
		}
		return nil
	})
	return mark, err
}

// unscannable returns a source from which only a load can make a filter.
func unscannable(c *catalog, versioned bool) guard.Source[uint64] {
	source := c.source(versioned)
	source.Keys = func(context.Context, func([]byte)) error { return errSource }
	return source
}

func TestALoadedFilterCatchesUpWithoutAScan(t *testing.T) {
	eachMode(t, func(t *testing.T, versioned bool) {
		c := newCatalog(100)
		first := built(t, c.source(versioned), manual)
		file := saved(t, first, markOf("at 100"))
		if s := first.Stats(); s.Saves != 1 || s.SavedBytes != uint64(len(file)) {
			t.Errorf("after saving %d bytes: %+v", len(file), s)
		}
		c.set(100)

		g := start(t, unscannable(c, versioned), manual)
		mark, err := load(t, g, file, 100)
		check(t, err)
		for i := range uint64(101) {
			checkFinds(t, g, i)
		}
		if s := g.Stats(); mark != "at 100" || s.Loads != 1 || s.Keys != 101 || !skips(t, g, c) {
			t.Errorf("the mark is %q: %+v", mark, s)
		}
	})
}

func TestALoadIsNotTrustedUntilItHasCaughtUp(t *testing.T) {
	eachMode(t, func(t *testing.T, versioned bool) {
		c := newCatalog(10)
		file := saved(t, built(t, c.source(versioned), manual), markOf(""))
		c.set(10)

		for i, outcome := range []error{errSource, nil} {
			g := start(t, c.source(versioned), manual)
			during := uint64(20 + i)
			err := g.Load(t.Context(), bytes.NewReader(file), int64(len(file)), func(_ context.Context, _ []byte, add func([]byte)) error {
				checkFinds(t, g, 10)
				write(t, g, during, c.set)
				add(key(10))
				return outcome
			})
			if !errors.Is(err, outcome) || skips(t, g, c) != (outcome == nil) {
				t.Errorf("catching up ended in %v: got %v, %+v", outcome, err, g.Stats())
			}
			checkFinds(t, g, during)
		}
	})
}

func TestOnlyACurrentFilterIsSaved(t *testing.T) {
	c := newCatalog(10)
	g := start(t, c.source(true), manual)
	refuses := func(when string) {
		var file bytes.Buffer
		if err := g.Save(t.Context(), &file, markOf("")); !errors.Is(err, guard.ErrNotCurrent) || file.Len() > 0 {
			t.Errorf("%s: got %v, and %d bytes", when, err, file.Len())
		}
	}
	refuses("before a build")
	check(t, g.Rebuild(t.Context()))
	c.set(10)
	refuses("after an outside write that no lookup has seen")
}

// The mark vouches for all that the source had while it was made. The filter from
// before would lack key 10, and the one from after would lack key 0.
func TestAMarkThatABuildOvertakesIsMadeAgain(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(false), manual)
	marks := []string{"overtaken", "final"}
	file := saved(t, g, func() ([]byte, error) {
		mark := marks[0]
		marks = marks[1:]
		if mark == "overtaken" {
			write(t, g, 0, c.remove)
			check(t, g.Rebuild(t.Context()))
			write(t, g, 10, c.set)
		}
		return []byte(mark), nil
	})

	loaded := start(t, c.source(false), manual)
	if mark, err := load(t, loaded, file); mark != "final" || err != nil {
		t.Errorf("got the mark %q, and %v", mark, err)
	}
	checkFinds(t, loaded, 10)
}

func TestAKeyWrittenWhileTheMarkIsMadeIsSaved(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(false), manual)
	file := saved(t, g, func() ([]byte, error) {
		write(t, g, 10, c.set)
		return nil, nil
	})
	loaded := start(t, c.source(false), manual)
	_, err := load(t, loaded, file)
	check(t, err)
	checkFinds(t, loaded, 10)
}

// goldenOptions make a small file.
var goldenOptions = guard.Options{CheckInterval: -1, SpareKeys: 16}

// goldenFile was saved during a build, so it has two layers: keys 0 to 99 in one, and key 100 in the other.
func goldenFile(t testing.TB) []byte {
	return testenv.Golden(t, "testdata/v3/two-layers.guard", func() (file []byte) {
		c := newCatalog(100)
		source := c.source(false)
		var g *guard.Guard[uint64]
		source.Keys = func(ctx context.Context, add func([]byte)) error {
			if g.Stats().Current {
				write(t, g, 100, c.set)
				file = saved(t, g, markOf("the host's mark"))
			}
			return c.source(false).Keys(ctx, add)
		}
		source.Count = func(context.Context) (uint64, error) { return 100, nil }
		g = start(t, source, goldenOptions)
		check(t, g.Rebuild(t.Context()))
		check(t, g.Rebuild(t.Context()))
		return file
	})
}

func TestTheGoldenFileLoadsAndIsSavedAsItWas(t *testing.T) {
	file := goldenFile(t)
	c := newCatalog(101)
	g := start(t, unscannable(c, false), goldenOptions)
	mark, err := load(t, g, file)
	check(t, err)
	for i := range uint64(101) {
		checkFinds(t, g, i)
	}
	if mark != "the host's mark" || !skips(t, g, c) {
		t.Errorf("the mark is %q: %+v", mark, g.Stats())
	}
	if !bytes.Equal(saved(t, g, markOf(mark)), file) {
		t.Error("the format has changed")
	}
}

func TestEveryFlippedBitAndEveryCutIsDamage(t *testing.T) {
	file := goldenFile(t)
	g := start(t, newCatalog(101).source(false), goldenOptions)
	refuses := func(what string, at int, damaged []byte) {
		if _, err := load(t, g, damaged); !errors.Is(err, guard.ErrDamaged) || g.Stats().Current {
			t.Fatalf("%s at %d: got %v", what, at, err)
		}
	}
	for at := range file {
		refuses("a cut", at, file[:at])
		for bit := range 8 {
			flipped := bytes.Clone(file)
			flipped[at] ^= 1 << bit
			refuses("a flip", at, flipped)
		}
	}
	refuses("a byte too many", len(file), append(file, 0))
}

func TestOtherSavedFiltersAreToldApart(t *testing.T) {
	const versionOffset, sealedBytes = 4, 32
	file := goldenFile(t)
	newer := bytes.Clone(file[:sealedBytes])
	binary.LittleEndian.PutUint32(newer[versionOffset:], 2)
	newer = append(wire.Seal(newer, 0), file[sealedBytes+wire.ChecksumBytes:]...)

	source := newCatalog(101).source(false)
	if _, err := load(t, start(t, source, goldenOptions), newer); !errors.Is(err, guard.ErrNewerVersion) {
		t.Errorf("a newer version: got %v", err)
	}
	if _, err := load(t, start(t, source, manual), file); !errors.Is(err, guard.ErrInvalid) {
		t.Errorf("another rate: got %v", err)
	}
}

func TestAFailedSaveLeavesTheFilterInUse(t *testing.T) {
	c := newCatalog(10)
	g := built(t, c.source(false), manual)
	_, broken := io.Pipe()
	check(t, broken.Close())
	if err := g.Save(t.Context(), broken, markOf("")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed write: got %v", err)
	}
	if err := g.Save(t.Context(), io.Discard, func() ([]byte, error) { return nil, errSource }); !errors.Is(err, errSource) {
		t.Errorf("a failed mark: got %v", err)
	}
	if s := g.Stats(); s.Saves != 0 || !skips(t, g, c) {
		t.Errorf("%+v", s)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(goldenFile(f))
	c := newCatalog(101)
	f.Fuzz(func(t *testing.T, file []byte) {
		g := start(t, c.source(false), goldenOptions)
		_, err := load(t, g, file)
		if g.Stats().Current != (err == nil) {
			t.Errorf("got %v: %+v", err, g.Stats())
		}
		for i := range uint64(101) {
			checkFinds(t, g, i)
		}
	})
}
