package files_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

func smallLake(t *testing.T) *lake {
	l := newLake(t)
	l.put("a.jsonl", `{"id":1}`+"\n"+`{"id":[2,2,1]}`)
	l.put("b.csv", "id\n2\n3\n")
	return l
}

func TestRowsComeInTheOrderOfKeysFilesAndRows(t *testing.T) {
	l := smallLake(t)
	view := l.view(l.create())

	for _, opts := range []files.FindOptions{{}, {NoFilters: true}, {MemoryBytes: 1}, {MemoryBytes: 20}} {
		info := l.expect(view, opts, "2 9 1 9",
			`2 a.jsonl {"id":[2,2,1]}`, `2 b.csv {"id":"2"}`, "9 absent", `1 a.jsonl {"id":1}`, `1 a.jsonl {"id":[2,2,1]}`, "9 absent")
		if info.Lookups != 4 || info.Found != 2 || info.FilesOpened != 2 {
			t.Errorf("%+v: %+v", opts, info)
		}
	}

	l.expect(view, files.FindOptions{FilesOnly: true}, "1", "1 a.jsonl")
	isCSV := func(f files.File) bool { return path.Ext(f.Name) == ".csv" }
	l.expect(view, files.FindOptions{FilesOnly: true, Skip: isCSV}, "2 3", "2 a.jsonl", "3 absent")
	if info := l.expect(view, files.FindOptions{}, "9", "9 absent"); info.FilesOpened != 0 {
		t.Errorf("an absent key opened %d files", info.FilesOpened)
	}
}

func TestAnUpdateReadsOnlyWhatIsUncovered(t *testing.T) {
	l := smallLake(t)
	l.put("c.csv", "id\n4\n")
	x := l.create()
	l.put("b.csv", "id\n5\n")
	l.put("d.csv", "id\n5\n")
	l.remove("c.csv")

	view := l.view(x)
	var statuses []files.Status
	for _, f := range view.Files() {
		statuses = append(statuses, f.Status)
	}
	if !slices.Equal(statuses, []files.Status{files.Covered, files.Changed, files.Added}) || len(view.Gone()) != 1 {
		t.Errorf("statuses %v, gone %v", statuses, view.Gone())
	}
	l.expect(view, files.FindOptions{FilesOnly: true}, "5 3 4", "5 b.csv", "5 d.csv", "3 absent", "4 absent")

	if info := l.update(x, files.UpdateOptions{}); info.Files != 3 || info.Added != 1 || info.Changed != 1 || info.Removed != 1 {
		t.Errorf("got %+v", info)
	}
	generation := x.Stats().Generation
	l.update(x, files.UpdateOptions{})
	if x.Stats().Generation != generation {
		t.Error("an update committed for nothing")
	}
	if info := l.update(x, files.UpdateOptions{Rebuild: true}); info.Changed != 3 {
		t.Errorf("a rebuild: %+v", info)
	}
}

func TestNoKeyIsAbsentWhileAFileCannotBeRead(t *testing.T) {
	l := smallLake(t)
	x := l.create()
	l.put("bad.parquet", "PAR1 and no more")
	if info := l.update(x, files.UpdateOptions{}); len(info.Failures) != 1 {
		t.Fatalf("got %+v", info)
	}

	for _, opts := range []files.ViewOptions{{}, {NoListing: true}} {
		view, err := x.View(t.Context(), opts)
		check(t, err)
		got, info, err := find(t.Context(), view, files.FindOptions{FilesOnly: true}, "3 9")
		if !errors.Is(err, files.ErrIncomplete) || len(info.Failures) != 1 || !slices.Equal(got, []string{"3 b.csv"}) {
			t.Errorf("%+v: got %q, %+v, %v", opts, got, info, err)
		}
	}
}

func TestBadSettingsNameTheOptionAndChangeNothing(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id,--key\n1,2\n")
	x := l.create()
	generation := x.Stats().Generation

	for mention, settings := range map[string]files.Settings{
		`"colour" for Input.Keys; they have "id", "--key"`: keyedBy("id", "colour"),
		"no pattern":       {Paths: []string{lakeURL}, Exclude: []string{"[a"}},
		"no list of paths": {PathsFrom: filepath.Join(t.TempDir(), "none")},
		"Settings.Paths":   {},
		"no file at":       {Paths: []string{lakeURL + "x"}},
		"not UTF-8":        keyedBy("\xff"),
		"Input.Encoding":   {Paths: []string{lakeURL}, Input: files.Input{Encoding: "ansi"}},
		"Input.Format":     {Paths: []string{lakeURL}, Input: files.Input{Format: "xml"}},
		"Input.FirstLine":  {Paths: []string{lakeURL}, Input: files.Input{FirstLine: -1}},
	} {
		_, err := x.Update(t.Context(), settings, files.UpdateOptions{})
		if !errors.Is(err, store.ErrInvalid) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want %q", err, mention)
		}
	}
	if x.Stats().Generation != generation {
		t.Error("a refused update committed")
	}
}

func TestAWarningIsGivenOnceForAllItsFiles(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id\n1 \n")
	l.put("b.csv", "id\n2 \n")
	warnings := l.update(l.open(files.Options{Create: true}), files.UpdateOptions{}).Warnings

	text := "1 key has spaces around it (line 2); they were kept, and Input.Trim removes them"
	if !slices.Equal(warnings, []files.Warning{{Text: text, File: lakeURL + "/a.csv", Files: 2}}) {
		t.Errorf("got %+v", warnings)
	}
}

func TestFilesThatHaveAllGoneAreNotFilesWithoutTheKey(t *testing.T) {
	l := smallLake(t)
	x := l.create()
	l.remove("a.jsonl")
	l.remove("b.csv")
	if _, err := x.View(t.Context(), files.ViewOptions{}); !errors.Is(err, store.ErrIO) {
		t.Errorf("got %v", err)
	}
}

// writeIndex commits one file with the given keys, as another program would.
func writeIndex(t *testing.T, dir string, file func(*index.Index) index.File, keys ...string) {
	t.Helper()
	x, err := index.Open(t.Context(), store.Dir(dir), index.Options{Create: true})
	check(t, err)
	defer func() { check(t, x.Close()) }()

	batch := x.NewBatch(t.Context())
	before, err := x.View([]index.File{file(x)})
	check(t, err)
	check(t, batch.Put(file(x), func(w *index.FileWriter) error {
		w.SetNotes(before.Notes(0))
		for _, key := range keys {
			check(t, w.Add(0, []byte(key)))
		}
		return nil
	}))
	check(t, batch.Commit(t.Context()))
}

func TestAnotherProgramsIndexIsRefused(t *testing.T) {
	dir := t.TempDir()
	writeIndex(t, dir, func(*index.Index) index.File { return index.File{Name: "table", Version: "1"} }, "1")
	_, err := files.Open(t.Context(), store.Dir(dir), files.Options{Create: true})
	if !errors.Is(err, files.ErrForeign) || !errors.Is(err, store.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestVerifyFindsAHiddenKey(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id\n1\n2\n")
	x := l.create()
	writeIndex(t, l.indexDir, func(x *index.Index) index.File { return x.Files()[0] }, "1")

	found, err := x.Verify(t.Context(), store.VerifyOptions{})
	if err != nil || len(found.Hidden) != 1 || !errors.Is(found.Hidden[0].Err, store.ErrDamaged) {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestDamageHidesNoRowAndIsRepaired(t *testing.T) {
	l := smallLake(t)
	l.create()
	filters, err := filepath.Glob(filepath.Join(l.indexDir, "filters", "*"))
	check(t, err)
	check(t, os.Truncate(filters[0], 10))

	x := l.open(files.Options{})
	l.expect(l.view(x), files.FindOptions{FilesOnly: true}, "3", "3 b.csv")
	if info := l.update(x, files.UpdateOptions{Repair: true}); info.Changed != 2 {
		t.Errorf("the repair: %+v", info)
	}
	found, err := x.Verify(t.Context(), store.VerifyOptions{})
	if err != nil || len(found.Faults) > 0 || found.Files != 2 {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestSearchesRunWhileAnotherIndexUpdates(t *testing.T) {
	l := smallLake(t)
	writer := l.create()
	x := l.open(files.Options{})
	shared := l.view(x)

	var searches sync.WaitGroup
	defer searches.Wait()
	for i := range 5 {
		for range 3 {
			searches.Go(func() { l.expect(shared, files.FindOptions{FilesOnly: true}, "2", "2 a.jsonl", "2 b.csv") })
		}
		l.put(fmt.Sprintf("more%d.csv", i), "id\n7\n")
		l.update(writer, files.UpdateOptions{})
		check(t, x.Refresh(t.Context()))
		if uncovered := l.view(x).Uncovered(); len(uncovered) > 0 {
			t.Errorf("after a refresh, uncovered: %v", uncovered)
		}
	}
}

func TestSampledKeysAreThoseOfTheFiles(t *testing.T) {
	l := smallLake(t)
	sample, err := l.view(l.create()).SampleKeys(t.Context())
	if got := fmt.Sprintf("%s", sample); err != nil || got != "[1 2 2 1 2 3]" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestLocalFilesNeedNoAWS(t *testing.T) {
	dependencies, err := exec.Command("go", "list", "-deps", ".").Output()
	check(t, err)
	if strings.Contains(string(dependencies), "github.com/aws/") {
		t.Error("the package links the AWS SDK")
	}

	x, err := files.Open(t.Context(), store.Dir(t.TempDir()), files.Options{Create: true})
	check(t, err)
	defer func() { check(t, x.Close()) }()
	_, err = x.Update(t.Context(), keyedBy("id"), files.UpdateOptions{})
	if !errors.Is(err, store.ErrInvalid) || !strings.Contains(err.Error(), "Options.Buckets") {
		t.Errorf("a path in a bucket: got %v", err)
	}
}
