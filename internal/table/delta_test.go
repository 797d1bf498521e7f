package table

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/internal/workload"
)

func TestADeltaExpandsToItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := func(minBytes int) *rapid.Generator[[]byte] {
			return rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 'b', 0xff}), minBytes, 300)
		}
		base := text(minCopyBytes).Draw(t, "base")
		var value []byte
		for range rapid.IntRange(0, 6).Draw(t, "pieces") {
			from := rapid.IntRange(0, len(base)).Draw(t, "from")
			to := rapid.IntRange(from, len(base)).Draw(t, "to")
			value = slices.Concat(value, text(0).Draw(t, "literal"), base[from:to])
		}

		var e deltaEncoder
		e.setBase(base)
		got, ok := appendExpanded([]byte("kept"), base, e.appendDelta(nil, value))
		if !ok || string(got) != "kept"+string(value) {
			t.Fatalf("got %q, %v; want %q", got, ok, value)
		}
	})
}

func TestTheLongestValueIsOneCopyOfTheLongestBase(t *testing.T) {
	base := make([]byte, maxDeltaValueBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(base)
	var e deltaEncoder
	e.setBase(base)
	delta := e.appendDelta(nil, base)
	got, ok := appendExpanded(nil, base, delta)
	if !ok || !bytes.Equal(got, base) || len(delta) != 6 {
		t.Errorf("a delta of %d bytes gave %d bytes, and ok is %v", len(delta), len(got), ok)
	}
}

func TestMalformedDeltasAreRefused(t *testing.T) {
	base := []byte("0123456789")
	if got, ok := appendExpanded(nil, base, []byte{6, 1, 'x', 4, 6, 1, 'y'}); !ok || string(got) != "x6789y" {
		t.Fatalf("a sound delta gave %q, %v", got, ok)
	}
	for name, delta := range map[string][]byte{
		"over the limit":         {0x81, 0x20, 0},
		"a length of 3 bytes":    {0x80, 0x80, 1},
		"no steps":               {6},
		"literal past the delta": {6, 2, 'x'},
		"literal past the value": {1, 2, 'x', 'y'},
		"no copy":                {6, 1, 'x'},
		"no place to copy from":  {6, 1, 'x', 4},
		"copy past the base":     {5, 1, 'x', 4, 7},
		"copy past the value":    {4, 1, 'x', 4, 0},
		"too short":              {6, 1, 'x', 4, 6},
		"bytes left over":        {1, 1, 'x', 0},
	} {
		if got, ok := appendExpanded([]byte("kept"), base, delta); ok || string(got) != "kept" {
			t.Errorf("%s: got %q, %v", name, got, ok)
		}
	}
}

func TestAMalformedDeltaIsDamageToGetsScansAndChecks(t *testing.T) {
	block := deltaBlockOf("a", "b")
	block[len(block)-2] = 0x7f // the length of the last literal
	if _, _, err := block.AppendGet(nil, []byte("b")); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a get gave %v", err)
	}

	f, ref := forge(t, "b", []string{"a"}, block)
	index := mustIndex(t, f, ref)
	wantDamageAt(t, "a check", checkAll(t, f, index), 0)
	c := NewCursor(t.Context(), f, index)
	if !c.Next() || c.Next() {
		t.Error("a scan did not give exactly the first record")
	}
	wantDamageAt(t, "a scan", c.Err(), 0)
}

// codecsOf counts a segment's blocks by codec.
func codecsOf(t *testing.T, f *memFile, ref Ref) map[byte]int {
	index, err := LoadIndex(t.Context(), f, ref)
	check(t, err)
	counts := map[byte]int{}
	for number := range index.Pages() {
		page := index.Held(number)
		for block := range page.Blocks() {
			counts[f.data[page.Offset(block+1)-wire.ChecksumBytes-1]]++
		}
	}
	return counts
}

func TestEachKindOfValueGetsTheCodecThatSuitsIt(t *testing.T) {
	keys, alike := workload.SortedRecords(0, 4000)
	random := rand.NewChaCha8([32]byte{})
	noise := func(n int) []byte {
		data := make([]byte, n)
		_, _ = random.Read(data)
		return data
	}
	few := [][]byte{noise(100), noise(100), noise(100), noise(100)}
	s2, none := S2.storedNumber(), NoCompression.storedNumber()

	for name, c := range map[string]struct {
		method     Compression
		blockBytes int
		value      func(i int) []byte
		want       byte
	}{
		"one schema":          {S2, 4096, func(i int) []byte { return alike[i] }, deltaCodec},
		"a few that repeat":   {S2, 4096, func(i int) []byte { return few[i%4] }, s2},
		"noise":               {S2, 4096, func(int) []byte { return noise(100) }, none},
		"too long for deltas": {S2, 1 << 16, func(int) []byte { return make([]byte, maxDeltaValueBytes+1) }, s2},
		"not asked for":       {NoCompression, 4096, func(i int) []byte { return alike[i] }, none},
	} {
		values := make([][]byte, len(keys))
		for i := range values {
			values[i] = c.value(i)
		}
		f, ref := write(t, c.method, c.blockBytes, keys, values)
		counts := codecsOf(t, f, ref)
		blocks := mustIndex(t, f, ref).Blocks()
		if counts[c.want] < blocks-1 { // the last may have too few records to tell
			t.Errorf("%s: the %d blocks have the codecs %v, want %d", name, blocks, counts, c.want)
		}
	}
}

func TestTheCodecFollowsTheData(t *testing.T) {
	keys, values := workload.SortedRecords(0, 6000)
	for i := 2000; i < 4000; i++ {
		// Each of these has much in common with the base, and much more with every fourth.
		values[i] = fmt.Appendf(nil, "%s%s", values[0][:50], strings.Repeat(string(rune('a'+i%4)), 50))
	}
	f, ref := write(t, S2, 4096, keys, values)
	counts := codecsOf(t, f, ref)
	blocks := mustIndex(t, f, ref).Blocks()
	if counts[S2.storedNumber()] < blocks/3-blocksPerTrial || counts[deltaCodec] < 2*blocks/3-blocksPerTrial-2 {
		t.Errorf("the %d blocks have the codecs %v", blocks, counts)
	}

	c := NewCursor(t.Context(), f, mustIndex(t, f, ref))
	for i, want := range values {
		if !c.Next() || !bytes.Equal(c.Value(), want) {
			t.Fatalf("record %d is %q, with error %v", i, c.Value(), c.Err())
		}
	}
}

// deltaBlockOf is blockOf with its values as deltas from the first.
func deltaBlockOf(keys ...string) Block {
	b := builderOf(keys...)
	var e blockEncoder
	e.makeDeltas(b, b.values.item(0))
	return e.withDeltas
}
