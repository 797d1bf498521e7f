package index_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

const keysInPart = 200

// putCase is an index of one log, whose part p has the keys "p/0" and on.
type putCase struct {
	*testing.T
	mem     *storagetest.Mem
	counter *storagetest.Counter
	index   *index.Index
}

var (
	liveLog    = index.File{Name: "app.log", Version: "1"}
	rotatedLog = index.File{Name: "app.log.1", Version: "2"}
)

func newPutCase(t *testing.T) *putCase {
	c := &putCase{T: t, mem: storagetest.NewMem()}
	c.counter = storagetest.Count(c.mem)
	c.index = c.open(c.counter)
	c.commit(c.index, liveLog, func(w *index.FileWriter) error {
		w.SetNotes([]byte("checksums"))
		_, err := w.Write([]byte("checkpoints"))
		return errors.Join(err, addParts(w, 0, 10, 20))
	})
	c.counter.Reset()
	return c
}

func (c *putCase) open(in store.Storage) *index.Index {
	x, err := index.Open(c.Context(), in, index.Options{Create: true, WastedReads: 1e-7})
	storagetest.Must(c, err)
	c.Cleanup(func() { _ = x.Close() })
	return x
}

func addParts(w *index.FileWriter, parts ...int64) error {
	for _, part := range parts {
		for i := range keysInPart {
			if err := w.Add(part, fmt.Appendf(nil, "%d/%d", part, i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *putCase) commit(x *index.Index, f index.File, fill func(*index.FileWriter) error) {
	c.Helper()
	batch := x.NewBatch(c.Context())
	storagetest.Must(c, batch.Put(f, fill))
	storagetest.Must(c, batch.Commit(c.Context()))
}

// view is of a new process.
func (c *putCase) view(files ...index.File) *index.View {
	view, err := c.open(c.mem).View(files)
	storagetest.Must(c, err)
	return view
}

// wantParts takes the candidates for the first key of parts 0, 10, 20 and 30.
func (c *putCase) wantParts(f index.File, want string) {
	c.Helper()
	view := c.view(f)
	var got []int64
	for part := 0; part <= 30; part += 10 {
		candidates, err := view.AppendCandidates(c.Context(), nil, fmt.Appendf(nil, "%d/0", part))
		storagetest.Must(c, err)
		for _, candidate := range candidates {
			got = append(got, candidate.Part)
		}
	}
	if fmt.Sprint(got) != want {
		c.Errorf("%s has candidates %v, want %s", f.Name, got, want)
	}
}

const uncoveredParts = "[-1 -1 -1 -1]"

func (c *putCase) attachments() int {
	_, err := c.open(c.mem).Clean(c.Context(), store.CleanOptions{Grace: -1})
	storagetest.Must(c, err)
	return len(slices.DeleteFunc(c.mem.Names(), func(name string) bool { return !strings.HasPrefix(name, "attachments/") }))
}

func (c *putCase) wantAttachment(f index.File, want string) {
	c.Helper()
	got := make([]byte, len(want))
	if err := c.view(f).ReadAttachment(c.Context(), 0, got, 0); err != nil || string(got) != want {
		c.Errorf("the attachment is %q, %v; want %q", got, err, want)
	}
}

func TestNotesComeWithTheIndexAndAttachmentsOnDemand(t *testing.T) {
	c := newPutCase(t)
	view, err := c.open(c.counter).View([]index.File{rotatedLog, liveLog})
	storagetest.Must(t, err)
	if view.Notes(0) != nil || string(view.Notes(1)) != "checksums" || c.counter.Calls("attachments/") != 0 {
		t.Errorf("notes %q and %q, after %d calls on attachments", view.Notes(0), view.Notes(1), c.counter.Calls("attachments/"))
	}
	c.wantAttachment(liveLog, "checkpoints")
	storagetest.WantError(t, "a read past the end", view.ReadAttachment(t.Context(), 1, make([]byte, 2), 10), store.ErrInvalid)
	storagetest.WantError(t, "a read for an uncovered file", view.ReadAttachment(t.Context(), 0, nil, 0), store.ErrInvalid)

	c.commit(c.index, liveLog, func(w *index.FileWriter) error { return addParts(w, 0) })
	if n := c.attachments(); n != 0 {
		t.Errorf("%d attachments outlived their file", n)
	}
	storagetest.WantError(t, "a read by an old view", view.ReadAttachment(t.Context(), 1, make([]byte, 2), 0), store.ErrSnapshotExpired)
}

func TestARenamedFileKeepsItsPartsAndWritesNoFile(t *testing.T) {
	c := newPutCase(t)
	c.commit(c.index, rotatedLog, func(w *index.FileWriter) error { return w.Reuse(liveLog, 21) })
	if n := c.counter.Calls("", storagetest.Create); n != 0 {
		t.Errorf("%d files were written", n)
	}
	c.wantParts(rotatedLog, "[0 10 20]")
	c.wantParts(liveLog, uncoveredParts)
	if n := c.attachments(); n != 1 {
		t.Errorf("there are %d attachments", n)
	}
	c.wantAttachment(rotatedLog, "checkpoints")
}

func TestAFileThatGrowsKeepsItsLeadingParts(t *testing.T) {
	c := newPutCase(t)
	grown := index.File{Name: liveLog.Name, Version: "2"}
	c.commit(c.index, grown, func(w *index.FileWriter) error {
		w.SetNotes([]byte("more"))
		return errors.Join(w.Reuse(liveLog, 20), addParts(w, 30))
	})
	c.wantParts(grown, "[0 10 30]")
	if stats := c.index.Stats(); stats.Files != 1 || stats.Parts != 3 || !slices.Equal(c.index.Files(), []index.File{grown}) {
		t.Errorf("files %v, and %+v", c.index.Files(), stats)
	}

	// It is then renamed whole, and a large commit merges the filters that its parts are in.
	c.commit(c.index, rotatedLog, func(w *index.FileWriter) error { return w.Reuse(grown, 31) })
	c.commit(c.index, liveLog, func(w *index.FileWriter) error { return addParts(w, 100, 101, 102, 103, 104) })
	if n := c.index.Stats().RoutingFilters; n != 1 {
		t.Errorf("%d filters", n)
	}
	c.wantParts(rotatedLog, "[0 10 30]")
}

func TestAFileIsUncoveredIfWhatItReusesHasChanged(t *testing.T) {
	for name, rival := range map[string]func(*index.FileWriter) error{
		"read again": func(w *index.FileWriter) error { return addParts(w, 0) },
		"cut short":  func(w *index.FileWriter) error { return w.Reuse(liveLog, 10) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newPutCase(t)
			batch := c.index.NewBatch(t.Context())
			storagetest.Must(t, batch.Put(rotatedLog, func(w *index.FileWriter) error { return w.Reuse(liveLog, 21) }))
			c.commit(c.open(c.mem), liveLog, rival)
			storagetest.Must(t, batch.Commit(t.Context()))
			c.wantParts(rotatedLog, uncoveredParts)
			c.wantParts(liveLog, "[0]")
		})
	}
}

func TestOnlyTheFirstOfTwoFilesReusesOne(t *testing.T) {
	c := newPutCase(t)
	copied := index.File{Name: "copy.log", Version: "1"}
	batch := c.index.NewBatch(t.Context())
	for _, f := range []index.File{rotatedLog, copied} {
		storagetest.Must(t, batch.Put(f, func(w *index.FileWriter) error { return w.Reuse(liveLog, 21) }))
	}
	storagetest.Must(t, batch.Commit(t.Context()))
	c.wantParts(rotatedLog, "[0 10 20]")
	c.wantParts(copied, uncoveredParts)
}

func TestAMisusedFileWriterAddsNothing(t *testing.T) {
	c := newPutCase(t)
	for name, fill := range map[string]func(*index.FileWriter){
		"an unknown file":        func(w *index.FileWriter) { _ = w.Reuse(index.File{Name: liveLog.Name, Version: "0"}, 10) },
		"a reuse after keys":     func(w *index.FileWriter) { _ = errors.Join(addParts(w, 30), w.Reuse(liveLog, 10)) },
		"a key in a reused part": func(w *index.FileWriter) { _ = errors.Join(w.Reuse(liveLog, 10), addParts(w, 0)) },
	} {
		batch := c.index.NewBatch(t.Context())
		err := batch.Put(rotatedLog, func(w *index.FileWriter) error {
			_, _ = w.Write([]byte("attached"))
			fill(w)
			return nil
		})
		storagetest.WantError(t, name, err, store.ErrInvalid)
		storagetest.Must(t, batch.Commit(t.Context()))
	}
	c.wantParts(rotatedLog, uncoveredParts)
	c.wantParts(liveLog, "[0 10 20]")
	if n := c.attachments(); n != 1 {
		t.Errorf("there are %d attachments", n)
	}
}

// The golden index has a log that was rotated and had grown, and so is two entries.
func TestGoldenIndexOfFormat3(t *testing.T) {
	mem := storagetest.Golden(t, "testdata/v3", func(mem *storagetest.Mem) {
		c := newPutCase(t)
		c.commit(c.index, rotatedLog, func(w *index.FileWriter) error {
			w.SetNotes([]byte("more checksums"))
			return errors.Join(w.Reuse(liveLog, 20), addParts(w, 30))
		})
		for _, name := range c.mem.Names() {
			mem.Put(name, c.mem.Bytes(name))
		}
	})
	c := &putCase{T: t, mem: mem}
	c.wantParts(rotatedLog, "[0 10 30]")
	c.wantParts(liveLog, uncoveredParts)
	c.wantAttachment(rotatedLog, "checkpoints")
	if notes := c.view(rotatedLog).Notes(0); string(notes) != "more checksums" {
		t.Errorf("the notes are %q", notes)
	}
}
