package textparts

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/input"
)

const testPartBytes = 100_000

func logText(seed uint64, sizeBytes int) []byte {
	rng := rand.New(rand.NewPCG(seed, 0))
	var text []byte
	for len(text) < sizeBytes {
		text = fmt.Appendf(text, "%x %x\n", rng.Uint64(), rng.Uint64())
	}
	return text[:sizeBytes]
}

func gzipped(text []byte) []byte {
	var stored bytes.Buffer
	w, _ := gzip.NewWriterLevel(&stored, gzip.BestSpeed)
	_, _ = w.Write(text)
	_ = w.Close()
	return stored.Bytes()
}

var codecs = map[string]func([]byte) []byte{"plain": slices.Clone[[]byte], "gzip": gzipped}

func fileOf(stored []byte, layout Layout, checkpoints []byte) File {
	return File{
		Name:        "app.log",
		Stored:      io.NewSectionReader(bytes.NewReader(stored), 0, int64(len(stored))),
		Options:     input.ScanOptions{PartBytes: testPartBytes},
		Layout:      layout,
		Checkpoints: bytes.NewReader(checkpoints),
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cut returns the map through its stored form, and the checkpoints.
func cut(t *testing.T, f File) (*Map, []byte) {
	t.Helper()
	var checkpoints bytes.Buffer
	c, err := f.Cut(t.Context(), &checkpoints)
	must(t, err)
	defer c.Close()
	for c.Next() {
		if c.PartNumber() < f.Layout.Kept() {
			t.Fatalf("a row of part %d, which is kept", c.PartNumber())
		}
	}
	m, err := c.Finish()
	must(t, err)
	m, err = ParseMap(m.Append(nil))
	must(t, err)
	return m, checkpoints.Bytes()
}

// readEachPart joins the text of the parts, each read alone, and counts those that skipped a checkpoint.
func readEachPart(t *testing.T, f File) (text []byte, skipped int, err error) {
	t.Helper()
	lines := int64(0)
	for number := range f.Layout.Parts() {
		r, err := f.Read(t.Context(), number, number+1)
		if err != nil {
			return text, skipped, err
		}
		if r.SkippedCheckpoint != nil {
			skipped++
		}
		for r.Next() {
			if r.Line() != lines+1 {
				t.Fatalf("line %d follows line %d", r.Line(), lines)
			}
			block, _ := r.Text()
			text = append(text, block...)
			lines += int64(bytes.Count(block, []byte("\n")))
		}
		err = r.Err()
		r.Close()
		if err != nil {
			return text, skipped, err
		}
	}
	return text, skipped, nil
}

func wantText(t *testing.T, f File, want []byte) {
	t.Helper()
	got, skipped, err := readEachPart(t, f)
	if err != nil || skipped > 0 || !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes of %d, and skipped %d checkpoints: %v", len(got), len(want), skipped, err)
	}
}

func TestAChangedFileKeepsItsLeadingParts(t *testing.T) {
	text := append(logText(1, 1_250_000), "cut"...)
	more := logText(2, 250_000)
	edited := slices.Concat(text[:900_000], []byte("!"), text[900_001:])
	for name, pack := range codecs {
		stored := pack(text)
		m, checkpoints := cut(t, fileOf(stored, Unknown(), nil))
		cases := map[string]struct {
			stored, text []byte
			least, most  int
		}{
			"same":      {stored, text, 13, 13},
			"appended":  {slices.Concat(stored, pack(more)), slices.Concat(text, more), 12, 12},
			"edited":    {pack(edited), edited, 1, 8},
			"shortened": {pack(text[:700_000]), text[:700_000], 1, 6},
			"replaced":  {pack(more), more, 0, 0},
			"emptied":   {nil, nil, 0, 0},
		}
		for change, c := range cases {
			t.Run(name+"/"+change, func(t *testing.T) {
				layout, err := m.Compare(t.Context(), fileOf(c.stored, Unknown(), nil).Stored)
				must(t, err)
				if layout.Kept() < c.least || layout.Kept() > c.most {
					t.Errorf("%d of %d parts are kept", layout.Kept(), m.Parts())
				}
				f := fileOf(c.stored, layout, checkpoints)
				wantText(t, f, c.text)
				if layout.HasTail() {
					again, written := cut(t, f)
					wantText(t, fileOf(c.stored, again.Unchanged(), written), c.text)
				}
			})
		}
	}
}

func TestAnAppendAfterAFinishedLineKeepsEveryPartWorthKeeping(t *testing.T) {
	for lastBytes, want := range map[int]int{testPartBytes / 2: 2, testPartBytes / 10: 1} {
		text := append(logText(1, testPartBytes+lastBytes), '\n')
		m, _ := cut(t, fileOf(text, Unknown(), nil))
		wantText(t, fileOf(text, m.Unchanged(), nil), text)
		text = append(text, "more\n"...)
		layout, err := m.Compare(t.Context(), fileOf(text, Unknown(), nil).Stored)
		must(t, err)
		if layout.Kept() != want {
			t.Errorf("with a last part of %d bytes, %d are kept", lastBytes, layout.Kept())
		}
		wantText(t, fileOf(text, layout, nil), text)
	}
}

func TestAGzipFileThatIsBeingWrittenIsCutInSteps(t *testing.T) {
	text := logText(1, 1_500_000)
	stored := gzipped(text)
	m, checkpoints := cut(t, fileOf(stored[:300_001], Unknown(), nil))
	for _, sizeBytes := range []int{300_002, 2 * blockBytes, len(stored) - 3, len(stored)} {
		layout, err := m.Compare(t.Context(), fileOf(stored[:sizeBytes], Unknown(), nil).Stored)
		must(t, err)
		if layout.Kept() != m.Parts()-1 {
			t.Errorf("at %d bytes, %d of %d parts are kept", sizeBytes, layout.Kept(), m.Parts())
		}
		m, checkpoints = cut(t, fileOf(stored[:sizeBytes], layout, checkpoints))
	}
	wantText(t, fileOf(stored, m.Unchanged(), checkpoints), text)
}

func TestADamagedCheckpointCostsNoLine(t *testing.T) {
	text := logText(1, 800_000)
	stored := gzipped(text)
	m, checkpoints := cut(t, fileOf(stored, Unknown(), nil))
	flipped := slices.Clone(checkpoints)
	flipped[len(flipped)/2] ^= 1
	_, foreign := cut(t, fileOf(gzipped(logText(2, 800_000)), Unknown(), nil))
	for name, damaged := range map[string][]byte{"flipped": flipped, "lost": nil, "another file's": foreign} {
		f := fileOf(stored, m.Unchanged(), damaged)
		got, skipped, err := readEachPart(t, f)
		if err != nil || skipped == 0 || !bytes.Equal(got, text) {
			t.Errorf("%s: read %d bytes, and skipped %d checkpoints: %v", name, len(got), skipped, err)
		}
		if f.Layout.CheckCheckpoints(f.Checkpoints) == nil {
			t.Errorf("%s: the check passes", name)
		}
	}
}

func TestBytesThatChangedUnseenGiveNoRow(t *testing.T) {
	text := logText(1, 800_000)
	for name, pack := range codecs {
		stored := pack(text)
		m, checkpoints := cut(t, fileOf(stored, Unknown(), nil))
		stored[blockBytes+9] ^= 1
		got, _, err := readEachPart(t, fileOf(stored, m.Unchanged(), checkpoints))
		if !errors.Is(err, ErrChanged) || !bytes.HasPrefix(text, got) {
			t.Errorf("%s: read %d bytes: %v", name, len(got), err)
		}
	}
}

func FuzzMap(f *testing.F) {
	second := part{Part: input.Part{Offset: 4, Lines: 1}, storedBytes: 4, checkpoint: checkpointRef{sizeBytes: 3}}
	for _, inGzip := range []bool{false, true} {
		m := &Map{sums: sums{sizeBytes: 8, blocks: []uint64{1}}, gzip: inGzip, parts: []part{{}, second}}
		f.Add(m.Append(nil), []byte("one\ntwo\n"))
	}
	f.Fuzz(func(t *testing.T, data, stored []byte) {
		m, err := ParseMap(data)
		if err != nil {
			return
		}
		again, err := ParseMap(m.Append(nil))
		must(t, err)
		if !slices.Equal(again.parts, m.parts) {
			t.Errorf("%v became %v", m.parts, again.parts)
		}
		for number := range m.Parts() {
			r, err := fileOf(stored, m.Unchanged(), data).Read(t.Context(), number, number+1)
			if err == nil {
				r.Next()
				r.Close()
			}
		}
	})
}
