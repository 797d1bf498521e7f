package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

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

func expectGoldenRows(l *lake, x *files.Index) {
	l.t.Helper()
	view := l.view(x)
	if uncovered := view.Uncovered(); len(uncovered) > 0 {
		l.t.Fatalf("uncovered: %v", uncovered)
	}

	var opened int64
	for i := range 30 {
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
	if opened > 160 {
		l.t.Errorf("150 keys opened %d files", opened)
	}
}

func TestAnIndexOfFormat2StillCoversItsFiles(t *testing.T) {
	l := goldenLake(t)
	x := l.open(files.Options{})

	settings, err := x.Settings()
	check(t, err)
	want := files.Settings{Dir: "/", Paths: []string{lakeURL}, Input: files.Input{Key: "id", Trim: true, Delimiter: ";"}}
	if !reflect.DeepEqual(settings, want) {
		t.Fatalf("the settings are %+v", settings)
	}
	expectGoldenRows(l, x)

	verified, err := x.Verify(t.Context(), store.VerifyOptions{})
	check(t, err)
	if verified.Files != 5 || len(verified.Faults)+len(verified.Hidden)+len(verified.Unread) > 0 {
		t.Errorf("verification: %+v", verified)
	}

	l.put("new.csv", "id;name\n600;n\n")
	info, err := x.Update(t.Context(), settings, files.UpdateOptions{})
	check(t, err)
	if info.Added != 1 || info.Changed != 0 {
		t.Errorf("the first update: %+v", info)
	}
	expectGoldenRows(l, l.open(files.Options{}))
}
