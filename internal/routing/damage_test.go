package routing

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// checkDamaged requires that every reader of the damage reports it, and that no
// other hides a key.
func (m model) checkDamaged(t *testing.T, s Stored, inPages bool) {
	t.Helper()
	ctx := t.Context()
	if err := Verify(ctx, s); !errors.Is(err, fault.ErrDamaged) {
		t.Fatalf("Verify: %v", err)
	}
	_, err := Write(ctx, io.Discard, testSpec(singles(len(m)), 0.01), []Input{{Stored: s}})
	if _, blamed := errors.AsType[*InputError](err); !blamed || !errors.Is(err, fault.ErrDamaged) {
		t.Fatalf("a merge: %v", err)
	}
	if _, err := Load(ctx, s); errors.Is(err, fault.ErrDamaged) != inPages {
		t.Fatalf("Load: %v", err)
	}
	f, failed := NewCache(1<<20).Open(s), false
	for member, hashes := range m {
		for _, hash := range hashes {
			matches, err := f.Find(ctx, hash)
			failed = failed || err != nil
			if err == nil && !slices.Contains(drain(matches), member) || Probe([]*Filter{f}, hash) == 0 {
				t.Fatalf("a key of member %d is hidden", member)
			}
		}
	}
	if failed != inPages {
		t.Fatalf("some probe failed: %v", failed)
	}
}

func TestFlippedBitsAndTruncation(t *testing.T) {
	m := randomModel(1, 3, 12)
	s := m.write(t, singles(3), 0.01)
	sound, rest := bytesOf(s), int(s.Shape.extents[0].rest)
	for bit := range 8 * len(sound) {
		data := slices.Clone(sound)
		data[bit/8] ^= 1 << (bit % 8)
		m.checkDamaged(t, withBytes(s, data), bit/8 < rest)
	}
	for size := range len(sound) {
		m.checkDamaged(t, withBytes(s, sound[:size]), size < rest)
	}
	if err := Verify(t.Context(), withBytes(s, append(sound, 0))); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("one more byte: %v", err)
	}
}

func TestPagesOutOfPlace(t *testing.T) {
	// With equal counts, only its place tells one page from another.
	const pages, each = 4, 50
	g := newGeometry(pages*pageBuckets, 64, 1)
	m := model{nil}
	for i, x := range randomModel(1, 1, pages*each)[0] {
		m[0] = append(m[0], unsalt(uint64(i%pages)<<62|x>>2))
	}
	encodeAs := func(id byte) Stored {
		shape := must(newShape(Spec{ID: [16]byte{id}, Salt: testSalt, Groups: singles(1), Rate: 1}))
		shape.geometry = g
		var file bytes.Buffer
		if err := encode(t.Context(), &file, shape, nil, mergeAll(m.builder(t, 0).sources(unchanged(1))).next); err != nil {
			t.Fatal(err)
		}
		return Stored{"filter", &memFile{data: file.Bytes()}, shape}
	}
	s := encodeAs(1)
	m.check(t, s)
	pageOf := func(data []byte, i uint64) []byte {
		size := g.layout(i, each).size()
		return data[directoryBytes(pages)+i*size:][:size]
	}

	swapped := slices.Clone(bytesOf(s))
	copy(pageOf(swapped, 1), pageOf(bytesOf(s), 2))
	copy(pageOf(swapped, 2), pageOf(bytesOf(s), 1))
	m.checkDamaged(t, withBytes(s, swapped), true)

	other, mixed := bytesOf(encodeAs(2)), slices.Clone(bytesOf(s))
	copy(pageOf(mixed, 3), pageOf(other, 3))
	m.checkDamaged(t, withBytes(s, mixed), true)
	m.checkDamaged(t, withBytes(s, other), true)
}

func TestShapesThatCannotBeRead(t *testing.T) {
	encoded := randomModel(1, 3, 12).write(t, []int{1, 2}, 0.01).Shape.Append(nil)
	for size := range len(encoded) {
		if _, err := ParseShape(encoded[:size]); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	encoded[0] = shortVersion + 1
	if _, err := ParseShape(encoded); !errors.Is(err, fault.ErrNewerVersion) {
		t.Errorf("the next version: %v", err)
	}
}

// reseal puts right checksums on a file of the size that its shape gives.
func reseal(shape *Shape, data []byte) {
	seal := func(from, to int64) { wire.SealAt(data[from:to-wire.ChecksumBytes], 0, shape.id, from) }
	for stripe, e := range shape.extents {
		pages := shape.pagesOf(uint64(stripe))
		at := e.pages + int64(directoryBytes(pages))
		seal(e.pages, at)
		for i := range pages {
			entries := le.Uint32(data[e.pages+int64(len(magic))+4*int64(i):])
			if end := at + int64(shape.layout(uint64(stripe)*stripePages+i, uint64(entries)).size()); end <= e.rest {
				seal(at, end)
				at = end
			}
		}
		seal(e.rest, e.end)
	}
}

func FuzzFilter(f *testing.F) {
	for _, s := range []Stored{
		model{}.write(f, nil, 0.5),
		randomModel(1, 4, 10).write(f, []int{1, 3}, 0.01),
		everywhere(randomModel(2, 70, 1), 5).write(f, singles(70), 0.3),
	} {
		f.Add(s.Shape.Append(nil), bytesOf(s))
	}
	f.Fuzz(func(t *testing.T, encoded, data []byte) {
		shape, err := ParseShape(encoded)
		if err != nil || shape.SizeBytes() > 1<<20 {
			return
		}
		data = append(slices.Clone(data), make([]byte, shape.SizeBytes())...)[:shape.SizeBytes()]
		reseal(shape, data)
		ctx, s := t.Context(), Stored{"filter", &memFile{data: data}, shape}
		var entries []entry
		verified := Verify(ctx, s) == nil
		if verified {
			entries = must(gather(nil, newDecoder(ctx, s, unchanged(shape.Members())).next, len(data)*8))
		}
		loaded, err := Load(ctx, s)
		if err != nil {
			if verified {
				t.Fatalf("a filter that passes Verify: %v", err)
			}
			return
		}
		wantEveryEntry(t, loaded, entries)
		wantTheSameAnswers(t, loaded, NewCache(1<<20).Open(s), verified)
	})
}

// wantEveryEntry wants a probe to find each entry that a merge does.
func wantEveryEntry(t *testing.T, loaded *Filter, entries []entry) {
	shape := loaded.Shape()
	for _, e := range entries {
		hasTheMember := func(number int) bool {
			first, end := shape.Group(number)
			return first <= int(e.member) && int(e.member) < end
		}
		matches, _ := loaded.Peek(filter.Unmix(e.hash) ^ shape.salt)
		if !slices.ContainsFunc(drain(matches), hasTheMember) {
			t.Fatalf("a filter that passes Verify hides %+v", e)
		}
	}
}

// wantTheSameAnswers compares two ways to open one file. If that is verified, it also checks Probe.
func wantTheSameAnswers(t *testing.T, loaded, paged *Filter, verified bool) {
	numbers := loaded.Shape().Numbers()
	outOfRange := func(number int) bool { return number < 0 || number >= numbers }
	for hash := range uint64(300) {
		got := drain(must(loaded.Find(t.Context(), hash)))
		want := drain(must(paged.Find(t.Context(), hash)))
		if !slices.Equal(got, want) || slices.ContainsFunc(got, outOfRange) {
			t.Fatalf("numbers %v of %d, and %v on demand", got, numbers, want)
		}
		if mask := Probe([]*Filter{loaded}, hash); verified && (mask != 0) != (len(got) > 0) {
			t.Fatalf("mask %b for numbers %v", mask, got)
		}
	}
}
