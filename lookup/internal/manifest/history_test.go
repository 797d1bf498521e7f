package manifest_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/wire"
	"github.com/skipstone/skipstone/lookup/internal/cleanup"
	"github.com/skipstone/skipstone/lookup/internal/manifest"
	"github.com/skipstone/skipstone/lookup/internal/stored"
	"github.com/skipstone/skipstone/lookup/store"
)

func tryOpen(t testing.TB, in store.Storage) (*manifest.Log, error) {
	files, err := stored.New(in)
	if err != nil {
		t.Fatal(err)
	}
	opts := manifest.Options{Role: manifest.IndexRole, Logger: slog.New(slog.DiscardHandler), Create: &manifest.Settings{}}
	return manifest.Open(t.Context(), files, opts)
}

func openLog(t testing.TB, in store.Storage) *manifest.Log {
	t.Helper()
	l, err := tryOpen(t, in)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// splice commits keyless files in the place of those from start up to end, or
// after all the others if start is negative.
func splice(t testing.TB, l *manifest.Log, start, end int, names ...string) {
	t.Helper()
	edit := func(base *manifest.Manifest) (manifest.Edit, error) {
		s := manifest.Splice{Start: start, End: end}
		if start < 0 {
			s = base.Append(nil)
		}
		for _, name := range names {
			file := &manifest.HostFile{Name: name, Version: strings.Repeat("v", 100)}
			copy(file.EntryID[:], name)
			s.Insert = append(s.Insert, file)
		}
		return manifest.Edit{Splices: []manifest.Splice{s}}, nil
	}
	if _, err := l.BeginFrom(l.Head()).Commit(t.Context(), manifest.Change{Edit: edit}); err != nil {
		t.Fatal(err)
	}
}

func namesOf(entries []manifest.Entry) []string {
	var names []string
	for _, entry := range entries {
		names = append(names, entry.(*manifest.HostFile).Name)
	}
	return names
}

func namesIn(m *manifest.Manifest) []string { return namesOf(m.Entries.Slice(0, m.Entries.Len())) }

func TestEveryReaderSeesTheSameHistory(t *testing.T) {
	random, mem := rand.New(rand.NewPCG(3, 4)), storagetest.NewMem()
	writers := []*manifest.Log{openLog(t, mem), openLog(t, mem)}
	readers := map[int]*manifest.Log{1: openLog(t, mem), 7: openLog(t, mem), 90: openLog(t, mem), 400: openLog(t, mem)}
	var model []string
	for commit := 1; commit <= 1200; commit++ {
		start, end, names := len(model), len(model), []string{fmt.Sprint(commit), fmt.Sprint(-commit)}
		if random.IntN(4) == 0 {
			start = random.IntN(len(model) + 1)
			end, names = min(start+random.IntN(3), len(model)), names[:random.IntN(2)]
		}
		splice(t, writers[random.IntN(2)], start, end, names...)
		model = slices.Replace(model, start, end, names...)
		if commit%300 == 0 {
			if _, _, err := cleanup.New(writers[0]).Clean(t.Context(), cleanup.Policy{IdleFor: time.Hour}); err != nil {
				t.Fatal(err)
			}
			readers[300] = openLog(t, mem)
		}
		for every, reader := range readers {
			if commit%every != 0 {
				continue
			}
			old := reader.Head()
			m, err := reader.Latest(t.Context())
			if err != nil || !slices.Equal(namesIn(m), model) {
				t.Fatalf("commit %d, read every %d: %v", commit, every, err)
			}
			if s := m.Since(old); !slices.Equal(slices.Replace(namesIn(old), s.Start, s.End, namesOf(s.Insert)...), model) {
				t.Fatalf("commit %d, read every %d: the splice since generation %d is wrong", commit, every, old.Generation)
			}
		}
	}
	if files := mem.Names(); len(files) > 8 {
		t.Errorf("clean-up left %v", files)
	}
}

func TestBytesPerCommitDoNotGrowWithAge(t *testing.T) {
	mem := storagetest.NewMem()
	written, read := storagetest.Count(mem), storagetest.Count(mem)
	writer, reader := openLog(t, written), openLog(t, read)
	for round := range 4 {
		const commits = 1000
		var rootBytes int64
		for i := range commits {
			splice(t, writer, -1, -1, fmt.Sprint(round, ".", i))
			rootBytes += int64(len(mem.Bytes(manifest.Name)))
			if _, err := reader.Latest(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		w, r := (rootBytes+written.Bytes("", storagetest.Write))/commits, (rootBytes+read.Bytes("", storagetest.Read))/commits
		if w > 8<<10 || r > 8<<10 {
			t.Errorf("round %d: a commit wrote %d bytes, and a refresh read %d", round, w, r)
		}
		written.Reset()
		read.Reset()
	}
	openLog(t, read)
	if reads := read.Calls("", storagetest.Read); reads > 6 {
		t.Errorf("opening read %d checkpoints", reads)
	}
}

// withCheckpoints has a snapshot and some edits in checkpoints, and more in the root.
func withCheckpoints(t testing.TB) *storagetest.Mem {
	mem := storagetest.NewMem()
	l := openLog(t, mem)
	names := make([]string, 400)
	for i := range names {
		names[i] = fmt.Sprint("first", i)
	}
	splice(t, l, 0, 0, names...)
	for i := range 55 {
		splice(t, l, i, i+1, fmt.Sprint(i))
	}
	if len(mem.Names()) != 3 {
		t.Fatalf("the files are %v", mem.Names())
	}
	return mem
}

func TestAnyHarmToARootOrACheckpointIsDamage(t *testing.T) {
	mem := withCheckpoints(t)
	for _, name := range mem.Names() {
		intact := mem.Bytes(name)
		wantDamage := func(what string) {
			if _, err := tryOpen(t, mem); !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), name) {
				t.Fatalf("%s %s: got %v", name, what, err)
			}
		}
		for i := 0; i < len(intact); i += 1 + len(intact)/500 {
			flipped := bytes.Clone(intact)
			flipped[i] ^= 1 << (i % 8)
			mem.Put(name, flipped)
			wantDamage(fmt.Sprint("flipped at ", i))
			mem.Put(name, intact[:i])
			wantDamage(fmt.Sprint("cut at ", i))
		}
		if name != manifest.Name {
			if err := mem.Delete(t.Context(), name); err != nil {
				t.Fatal(err)
			}
			wantDamage("lost")
		}
		mem.Put(name, intact)
	}
}

// FuzzRoot gives each input a right checksum. What opens must take a commit.
func FuzzRoot(f *testing.F) {
	sound := withCheckpoints(f)
	f.Add(bytes.Clone(sound.Bytes(manifest.Name)[:len(sound.Bytes(manifest.Name))-wire.ChecksumBytes]))
	f.Fuzz(func(t *testing.T, body []byte) {
		mem := sound.Clone()
		mem.Put(manifest.Name, wire.Seal(bytes.Clone(body), 0))
		l, err := tryOpen(t, mem)
		if err != nil {
			if !errors.Is(err, fault.ErrDamaged) && !errors.Is(err, fault.ErrNewerVersion) && !errors.Is(err, fault.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		splice(t, l, -1, -1, "one more")
		if got := openLog(t, mem).Head().Entries.Len(); got != l.Head().Entries.Len() {
			t.Fatalf("%d files came back of %d", got, l.Head().Entries.Len())
		}
	})
}

// A read that began before a commit, and ends after it, must not undo it.
func TestTheHeadMovesOnlyForwards(t *testing.T) {
	mem := storagetest.NewMem()
	writer := openLog(t, mem)
	splice(t, writer, -1, -1, "first")
	var reader *manifest.Log
	overtake := false
	reader = openLog(t, storagetest.Intercept(mem, func(call *storagetest.Call) error {
		err := call.Do()
		if call.Op == storagetest.ReadManifest && overtake {
			overtake = false
			splice(t, writer, -1, -1, "third")
			_, latestErr := reader.Latest(t.Context())
			storagetest.Must(t, latestErr)
		}
		return err
	}))
	splice(t, writer, -1, -1, "second")
	overtake = true
	_, err := reader.Latest(t.Context())
	if names := namesIn(reader.Head()); err != nil || len(names) != 3 {
		t.Errorf("the head has %v; error %v", names, err)
	}
}
