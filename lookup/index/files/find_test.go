package files_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

// indexed makes an index with some settings, and a view of it.
func (l *lake) indexed(settings files.Settings) (*files.View, files.UpdateInfo) {
	l.t.Helper()
	x := l.open(files.Options{Create: true, WastedReads: 1e-9})
	info, err := x.Update(l.t.Context(), settings, files.UpdateOptions{})
	check(l.t, err)
	return l.view(x), info
}

func TestARowHasTheKeysOfEveryColumn(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "from,to\n1,2\n2,2\n")
	l.put("b.jsonl", `{"to":1}`+"\n"+`{"to":1,"fr`+"\n")
	l.put("c.log", "sent to 1\n")
	l.put("d.csv", "other\n1\n")
	l.put("from=1/e.csv", "to\n5\n")
	view, info := l.indexed(keyedBy("from", "to"))
	if info.UnparsedLines != 1 || info.FilesWithoutKey != 1 || info.FilesByWords != 1 ||
		!slices.Equal(info.KeyColumns, []string{"from", "to"}) {
		t.Errorf("got %+v", info)
	}

	l.expect(view, files.FindOptions{Count: true}, "1 2", "1 a.csv 1", "1 b.jsonl 2", "1 c.log 1", "1 e.csv 1", "2 a.csv 2")
	l.expect(view, files.FindOptions{In: "from"}, "1 5",
		`1 a.csv {"from":"1","to":"2"}`, `1 b.jsonl {"to":1,"fr`, `1 e.csv {"to":"5"}`, "5 absent")
	if _, _, err := find(t.Context(), view, files.FindOptions{In: "cc"}, "1"); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("a column that is no key: %v", err)
	}
}

func TestPartitionsAreDecoded(t *testing.T) {
	l := newLake(t)
	l.put("email=ann%40example.com/a.csv", "n\n1\n")
	l.put("email=100%/b.csv", "n\n2\n")
	l.put("email=__HIVE_DEFAULT_PARTITION__/c.csv", "n\n3\n")
	view, _ := l.indexed(keyedBy("email"))
	l.expect(view, files.FindOptions{FilesOnly: true}, "ann@example.com 100% __HIVE_DEFAULT_PARTITION__",
		"ann@example.com a.csv", "100% b.csv", "__HIVE_DEFAULT_PARTITION__ absent")
}

func TestCaseIsIgnoredInRowsAndLines(t *testing.T) {
	l := newLake(t)
	l.put("a.csv", "id\nJOSÉ@Example.com\n")
	l.put("b.log", "mail to José@EXAMPLE.com\n")
	settings := keyedBy("id")
	view, _ := l.indexed(settings)
	l.expect(view, files.FindOptions{}, "josé@example.com", "josé@example.com absent")
	settings.Input.IgnoreCase = true
	view, _ = l.indexed(settings)
	l.expect(view, files.FindOptions{FilesOnly: true}, "josé@example.com", "josé@example.com a.csv", "josé@example.com b.log")
}

func TestALimitStopsTheReading(t *testing.T) {
	l := newLake(t)
	for i := range 40 {
		l.put(fmt.Sprintf("%02d.csv", i), "id\n1\n1\n")
	}
	view, _ := l.indexed(keyedBy("id"))
	for keys, want := range map[string][]string{"1": {"1 00.csv 2", "1 01.csv 1"}, "9 1": {"9 absent", "1 00.csv 2", "1 01.csv 1"}} {
		if info := l.expect(view, files.FindOptions{Limit: 3, Count: true}, keys, want...); info.FilesOpened > 5 {
			t.Errorf("%s opened %d files", keys, info.FilesOpened)
		}
	}
}

func TestRowsBeyondTheMemoryKeepTheirOrder(t *testing.T) {
	l := newLake(t)
	want := make([][]string, 3)
	for _, name := range []string{"a.csv", "b.csv"} {
		var text strings.Builder
		text.WriteString("id,n\n")
		for n := range 20_000 {
			fmt.Fprintf(&text, "%d,%d\n", n%3, n)
			want[n%3] = append(want[n%3], fmt.Sprintf(`%d %s {"id":"%d","n":"%d"}`, n%3, name, n%3, n))
		}
		l.put(name, text.String())
	}
	view, _ := l.indexed(keyedBy("id"))
	got, _, err := find(t.Context(), view, files.FindOptions{MemoryBytes: 1}, "2 0 1 2")
	if err != nil || !slices.Equal(got, slices.Concat(want[2], want[0], want[1], want[2])) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

func TestLostFiltersAreNotAskedForEveryKey(t *testing.T) {
	l := smallLake(t)
	l.create()
	check(t, os.RemoveAll(filepath.Join(l.indexDir, "filters")))
	x := l.open(files.Options{})

	var keys []string
	for i := range 20_000 {
		keys = append(keys, fmt.Sprint(20_000-i))
	}
	_, info, err := find(t.Context(), l.view(x), files.FindOptions{}, strings.Join(keys, " "))
	if err != nil || info.Found != 3 || x.Stats().Lookups > 5000 {
		t.Errorf("found %d with %d probes: %v", info.Found, x.Stats().Lookups, err)
	}
}

func TestAnEmptyFileHasNoKeysWhateverItsName(t *testing.T) {
	l := smallLake(t)
	l.put("day=1", "")
	l.put("empty.parquet", "")
	view, info := l.indexed(keyedBy("id"))
	if len(info.Failures) > 0 || info.Added != 4 {
		t.Errorf("got %+v", info)
	}
	l.expect(view, files.FindOptions{NoFilters: true}, "9", "9 absent")
}

func TestTheAdvisedExclusionsEndTheFailures(t *testing.T) {
	l := smallLake(t)
	for _, name := range []string{"metadata/1.avro", "metadata/2.avro", "w[t]mp.1", "line\nend"} {
		l.put(name, "Obj\x01\x00\x02\xff\xfe")
	}
	settings := keyedBy("id")
	_, info := l.indexed(settings)
	settings.Exclude = files.Exclusions(info.Failures)
	if len(info.Failures) != 4 || len(settings.Exclude) != 3 || !slices.Contains(settings.Exclude, "metadata/*.avro") {
		t.Fatalf("%v get %q", info.Failures, settings.Exclude)
	}
	if _, info := l.indexed(settings); len(info.Failures) > 0 || info.Files != 2 || info.Excluded != 4 {
		t.Errorf("got %+v", info)
	}
}

func TestAKeyThatTheIndexHasHadMayLeaveTheFiles(t *testing.T) {
	l := newLake(t)
	l.put("old.csv", "uid\n1\n")
	l.put("new.csv", "user\n2\n")
	l.indexed(keyedBy("uid", "user"))
	l.remove("old.csv")
	if _, info := l.indexed(keyedBy("uid", "user")); len(info.Warnings) != 1 || !strings.Contains(info.Warnings[0].Text, `"uid"`) {
		t.Errorf("got %+v", info.Warnings)
	}
}
