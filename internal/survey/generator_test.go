package survey

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"unicode/utf8"
)

func TestKeysAreNewAbsentInRangeAndAlike(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	matches := func(pattern string) func([]byte) bool { return regexp.MustCompile(pattern).Match }
	for name, c := range map[string]struct {
		key   func(i int) []byte
		alike func([]byte) bool
	}{
		"random binary": {
			func(int) []byte { return binary.BigEndian.AppendUint64(nil, random.Uint64()) },
			func(key []byte) bool { return len(key) == 8 },
		},
		"dense binary": {
			func(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) },
			func(key []byte) bool { return len(key) <= 10 && key[5] == 0 },
		},
		"dense decimal":  {func(i int) []byte { return fmt.Append(nil, i) }, matches(`^\d{1,7}$`)},
		"padded decimal": {func(i int) []byte { return fmt.Appendf(nil, "user%06d", i) }, matches(`^user00\d{4,6}$`)},
		"hex":            {func(int) []byte { return fmt.Appendf(nil, "%06X", random.IntN(1<<24)) }, matches(`^[0-9A-F]{6}$`)},
		"paths": {
			func(int) []byte { return fmt.Appendf(nil, "café/%02d/%08x.png", random.IntN(50), random.Uint32()) },
			func(key []byte) bool { return utf8.Valid(key) && bytes.HasSuffix(key, []byte(".png")) },
		},
	} {
		for _, stride := range []int{10, 4999} {
			t.Run(fmt.Sprint(name, "/", stride), func(t *testing.T) { checkGenerator(t, c.key, c.alike, stride) })
		}
	}
}

// checkGenerator samples one stored key in each stride.
func checkGenerator(t *testing.T, storedKey func(i int) []byte, alike func([]byte) bool, stride int) {
	stored := map[string]bool{}
	var keys, sample [][]byte
	for i := range 5000 {
		keys = append(keys, storedKey(i))
		stored[string(keys[i])] = true
	}
	slices.SortFunc(keys, bytes.Compare)
	for i := 0; i < len(keys); i += stride {
		sample = append(sample, keys[i])
	}
	g := NewGenerator(sample, nil)
	for _, key := range keys {
		g.claim(key)
	}
	seen, unlike := map[string]bool{}, 0
	for range 5000 {
		key, ok := g.appendWithin(nil, sample[0], sample[len(sample)-1])
		inside := bytes.Compare(key, keys[0]) > 0 && bytes.Compare(key, keys[len(keys)-1]) < 0
		if !ok || !inside || stored[string(key)] || seen[string(key)] {
			t.Fatalf("got %q, %v after %d keys", key, ok, len(seen))
		}
		seen[string(key)] = true
		if !alike(key) {
			unlike++
		}
	}
	// Two keys are too few to show a shape.
	if len(sample) > 2 && unlike > 0 {
		t.Errorf("%d keys look unlike the real ones", unlike)
	}
}

func TestNarrowRanges(t *testing.T) {
	g := NewGenerator([][]byte{[]byte("a"), []byte("z")}, nil)
	for range 2000 {
		key, ok := g.appendWithin([]byte("x"), []byte("k10"), []byte("k11"))
		if !ok || !bytes.HasPrefix(key, []byte("xk10")) {
			t.Fatalf("got %q, %v", key, ok)
		}
	}
	for _, largest := range []string{"k", "k\x00"} {
		if key, ok := g.appendWithin([]byte("x"), []byte("k"), []byte(largest)); ok || string(key) != "x" {
			t.Errorf("got %q, %v from a range with no room", key, ok)
		}
	}
}

func TestTinySamples(t *testing.T) {
	for _, sample := range [][][]byte{nil, {nil}, {[]byte("k")}, {make([]byte, maxKeyBytes)}} {
		g := NewGenerator(sample, nil)
		only := slices.Concat(sample...)
		if key, ok := g.appendWithin(nil, only, only); ok {
			t.Errorf("got %q from an empty range", key)
		}
		for range 200 {
			if key, ok := g.appendAnywhere(nil); !ok || len(key) > maxKeyBytes {
				t.Fatalf("got %d bytes, %v", len(key), ok)
			}
		}
	}
}

func TestWilson(t *testing.T) {
	for _, c := range []struct {
		hits, trials uint64
		low, high    float64
	}{{0, 0, 0, 1}, {0, 100, 0, 0.0370}, {10, 100, 0.0552, 0.1744}, {100, 100, 0.9630, 1}} {
		low, high := Wilson(c.hits, c.trials)
		if math.Abs(low-c.low) > 1e-4 || math.Abs(high-c.high) > 1e-4 {
			t.Errorf("%+v: got %v to %v", c, low, high)
		}
	}
}
