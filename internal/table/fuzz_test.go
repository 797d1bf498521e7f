package table

import (
	"bytes"
	"errors"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

func wantClassed(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrNewerVersion) {
		t.Fatalf("an error of no known class: %v", err)
	}
}

// FuzzBlock puts a right checksum on its input. A block that the Checker
// passes must give Get every key that a scan finds.
func FuzzBlock(f *testing.F) {
	var b blockBuilder
	b.add([]byte("gone"), nil, 0, true)
	for _, block := range []Block{blockOf("key-a", "key-bb", "key-c"), blockOf("a", "b"), deltaBlockOf("key-a", "key-bb"), b.finish(nil)} {
		for _, method := range []Compression{NoCompression, S2, Zstd} {
			stored, err := appendStored(nil, block, method, testID, 0)
			check(f, err)
			f.Add(stored[:len(stored)-trailerBytes], uint16(len(block)), stored[len(stored)-wire.ChecksumBytes-1])
		}
	}
	f.Fuzz(func(t *testing.T, payload []byte, decodedBytes uint16, number byte) {
		method := NoCompression + Compression(number)
		if method == NoCompression {
			decodedBytes = uint16(len(payload))
		}
		block, err := new(Buffer).decode(sealBlock(payload, uint32(decodedBytes), method), testID, 0)
		wantClassed(t, err)
		if err != nil {
			return
		}
		_, _, err = block.AppendGet(nil, []byte("key-a"))
		wantClassed(t, err)
		var it blockIter
		it.reset(block)
		if !it.step() {
			return
		}
		smallest, largest := string(it.key), string(it.key)
		for it.step() {
			largest = max(largest, string(it.key))
		}
		file, ref := forge(t, largest, []string{smallest}, block)
		index := mustIndex(t, file, ref)
		verdict := checkAll(t, file, index)
		wantClassed(t, verdict)
		c := NewCursor(t.Context(), file, index)
		for c.Seek([]byte(smallest)); c.Next(); {
			value, state, err := block.AppendGet(nil, c.Key())
			agrees := err == nil && state != Absent && (state == Deleted) == c.Deleted() && bytes.Equal(value, c.Value())
			if verdict == nil && !agrees {
				t.Fatalf("Get(%q) = %q, %v, %v; the scan has %q", c.Key(), value, state, err, c.Value())
			}
		}
		if verdict == nil && c.Err() != nil {
			t.Fatal(c.Err())
		}
	})
}

// FuzzIndex puts a right checksum on its input.
func FuzzIndex(f *testing.F) {
	f.Add([]byte{Version, 2, 1, 'k', 1, 'z', 50, 1, 'a', 50, 1, 'm'}, uint8(100), []byte("kn"))
	f.Add([]byte{Version, 3, 0, 2, 0, 0, 20, 0, 20, 1, 0, 20, 2, 0, 0}, uint8(60), []byte{0})
	f.Fuzz(func(t *testing.T, body []byte, dataBytes uint8, key []byte) {
		file, ref := sealIndex(make([]byte, dataBytes), body)
		index, err := LoadIndex(t.Context(), file, ref)
		wantClassed(t, err)
		if err == nil {
			wantLinearSearch(t, index, key)
		}
		// An outline must accept what the parser of a whole index does, but for an empty one.
		if len(body) > 0 && body[0] == Version {
			outline, pages, outlineErr := readOutline(t.Context(), file, ref, bytes.Clone(file.data[dataBytes:]), 1<<30)
			wantClassed(t, outlineErr)
			if (outlineErr == nil) != (err == nil && index.Blocks() > 0) {
				t.Fatalf("as a whole: %v; in outline: %v", err, outlineErr)
			}
			if outlineErr == nil {
				outline.held = pages
				wantLinearSearch(t, outline, key)
			}
		}
	})
}

// FuzzTwoLevelIndex puts right checksums on a top level and two pages.
func FuzzTwoLevelIndex(f *testing.F) {
	f.Add(twoPages.top, twoPages.first, twoPages.second, []byte("kn"))
	f.Fuzz(func(t *testing.T, top, first, second, key []byte) {
		file, ref := forgedPages{top, first, second}.seal()
		index, err := LoadIndex(t.Context(), file, ref)
		wantClassed(t, err)
		if err == nil {
			wantLinearSearch(t, index, key)
		}
	})
}

// wantLinearSearch checks Find against a linear search, in an index whose pages are held.
func wantLinearSearch(t *testing.T, index *Index, key []byte) {
	t.Helper()
	find := func(key []byte) int {
		page, inSegment := index.Find(key)
		if block, inPage := index.Held(page).Find(key); inSegment && inPage {
			return index.FirstBlock(page) + block
		}
		return -1
	}
	want := -1
	for i := range index.Blocks() {
		page := index.pageOf(i)
		separator := index.Held(page).Separator(i - index.FirstBlock(page))
		if bytes.Compare(separator, key) <= 0 && bytes.Compare(key, index.Largest()) <= 0 {
			want = i
		}
		if got := find(separator); got != i {
			t.Fatalf("separator %d is found in block %d", i, got)
		}
	}
	if got := find(key); got != want {
		t.Fatalf("%q is found in block %d, want %d", key, got, want)
	}
}

// FuzzEnvelope puts a right checksum on its input. What opens has one encoding.
func FuzzEnvelope(f *testing.F) {
	sealed := SealFilter(nil, testID, filter.NewPrefixRule(filter.Fixed, 4), []byte("block"))
	f.Add(sealed[:len(sealed)-wire.ChecksumBytes])
	f.Fuzz(func(t *testing.T, body []byte) {
		envelope := wire.Seal(bytes.Clone(body), 0)
		block, rule, err := openEnvelope(envelope, testID)
		wantClassed(t, err)
		if err != nil {
			return
		}
		parsed, err := filter.ParsePrefixRule(rule.String())
		if err != nil || !bytes.Equal(SealFilter(nil, testID, parsed, block), envelope) {
			t.Fatalf("%x opens with the rule %q, and does not seal to the same: %v", envelope, rule, err)
		}
	})
}
