package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

// goldenLake returns the files of testdata/v2/index. The last release that wrote
// format 2 made it from a bucket, where a file's name and version do not depend
// on the machine, with:
//
//	skipstone index index s3://bucket/lake --key id --trim --delimiter ';'
func goldenLake(t *testing.T) *lake {
	l := newLake(t)
	check(t, os.CopyFS(l.indexDir, os.DirFS("testdata/v2/index")))

	for _, name := range []string{"users.csv", "events.jsonl", "old.jsonl.gz", "orders.parquet"} {
		content, err := os.ReadFile(filepath.Join("testdata/v2/lake", name))
		check(t, err)
		l.put(name, string(content))
	}

	// This one has three parts, and so is too large to keep.
	wide := "id;name\n"
	for i := range 30 {
		wide += fmt.Sprintf("%d;%s\n", 500+i, strings.Repeat("w", 20000))
	}
	l.put("wide.csv", wide)
	return l
}

// findGoldenRows returns how many files it took to open.
func findGoldenRows(l *lake, view *files.View) (opened int64) {
	l.t.Helper()
	for i := 0; i < 30; i += 3 {
		for id, row := range map[int]string{
			100 + i: fmt.Sprintf(`users.csv {"name":"u%d","id":" %d"}`, i, 100+i),
			200 + i: fmt.Sprintf(`events.jsonl {"id":%d,"name":"e%d"}`, 200+i, i),
			300 + i: fmt.Sprintf(`old.jsonl.gz {"id":["%d"],"name":"g%d"}`, 300+i, i),
			400 + i: fmt.Sprintf(`orders.parquet {"id":%d,"name":"p%d"}`, 400+i, i),
			500 + i: fmt.Sprintf(`wide.csv {"id":"%d","name":"%s"}`, 500+i, strings.Repeat("w", 20000)),
		} {
			key := strconv.Itoa(id)
			opened += l.expect(view, files.FindOptions{}, key, key+" "+row).FilesOpened
		}
	}
	return opened
}

// That release missed keys in files of every format, so its entries must not say "no".
func TestAnIndexOfFormat2FindsAndIsReadAgain(t *testing.T) {
	l := goldenLake(t)
	x := l.open(files.Options{})

	settings, err := x.Settings()
	check(t, err)
	want := files.Settings{Dir: "/", Paths: []string{lakeURL}, Input: files.Input{Keys: []string{"id"}, Trim: true, Delimiter: ";"}}
	if !reflect.DeepEqual(settings, want) {
		t.Fatalf("the settings are %+v", settings)
	}
	view, err := x.View(t.Context(), files.ViewOptions{NoListing: true})
	check(t, err)
	for _, f := range view.Files() {
		if f.Status != files.Outdated {
			t.Errorf("%s is %s", f.Name, f.Status)
		}
	}
	findGoldenRows(l, view)

	verified, err := x.Verify(t.Context(), store.VerifyOptions{})
	check(t, err)
	if len(verified.Uncovered) != 5 || len(verified.Faults)+len(verified.Hidden)+len(verified.Unread) > 0 {
		t.Errorf("verification: %+v", verified)
	}

	l.put("new.csv", "id;name\n600;n\n")
	info, err := x.Update(t.Context(), settings, files.UpdateOptions{})
	check(t, err)
	if info.Added != 1 || info.Changed != 5 {
		t.Errorf("the first update: %+v", info)
	}
	if opened := findGoldenRows(l, l.view(l.open(files.Options{}))); opened > 55 {
		t.Errorf("50 keys opened %d files", opened)
	}
}

func TestAnIndexWithoutAKeyKeepsItsFirstReading(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id,name\n1,Ann\n")
	l.put("b.txt", "Ann and Bob\nAnn\n")
	old, err := index.Open(t.Context(), store.Dir(l.indexDir), index.Options{Create: true})
	check(t, err)
	batch := old.NewBatch(t.Context())
	check(t, batch.SetMetadata([]byte(`{"skipstone_index":1,"dir":"/","paths":["`+lakeURL+`"],"input":{}}`)))
	check(t, batch.Commit(t.Context()))
	check(t, old.Close())

	x := l.open(files.Options{})
	settings, err := x.Settings()
	check(t, err)
	_, err = x.Update(t.Context(), settings, files.UpdateOptions{})
	check(t, err)
	l.expect(l.view(l.open(files.Options{})), files.FindOptions{Count: true}, "Ann 1 Bob", "Ann b.txt 1", "1 a.csv 1", "Bob absent")
}
