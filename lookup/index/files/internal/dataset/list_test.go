package dataset_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

func TestPathsAndPatterns(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		p.writeAll("a.csv b+c%.jsonl [x].csv _SUCCESS _a .a.csv.crc .git/c.csv _x3B/d.csv sub/e.csv sub/deep/f.parquet subway.csv idx/MANIFEST")
		p.Index = p.root + "/idx"
		for paths, want := range map[string]string{
			"":                             "[x].csv _a _x3B/d.csv a.csv b+c%.jsonl sub/deep/f.parquet sub/e.csv subway.csv",
			"sub":                          "sub/deep/f.parquet sub/e.csv",
			"sub/ sub/e.csv":               "sub/deep/f.parquet sub/e.csv",
			"*.csv":                        "[x].csv a.csv subway.csv",
			"*/*.csv":                      "_x3B/d.csv sub/e.csv",
			"**/*.parquet":                 "sub/deep/f.parquet",
			"su?":                          "sub/deep/f.parquet sub/e.csv",
			"{a.csv,sub/{e,z}.cs?}":        "a.csv sub/e.csv",
			".*.crc _SUCCESS .g*":          ".a.csv.crc .git/c.csv _SUCCESS",
			"[x].csv":                      "[x].csv",
			"a.csv no *.tsv":               "a.csv (vacant) (vacant)",
			"a.csv _a 1 2 3 4 sub s*y.csv": "_a a.csv sub/deep/f.parquet sub/e.csv subway.csv" + strings.Repeat(" (vacant)", 4),
		} {
			if _, got := p.list(t, paths); got != want {
				t.Errorf("%q lists %q, want %q", paths, got, want)
			}
		}
		for _, path := range []string{p.Index, p.Index + "/MANIFEST", "", "gs://bucket"} {
			if _, err := p.List(t.Context(), dataset.Selection{Paths: []string{path}}); !errors.Is(err, fault.ErrInvalid) {
				t.Errorf("%q: got %v, want a refusal", path, err)
			}
		}
	})
}

func TestOnlyKnownMarkersArePassedOverAndAllAreNamed(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		const data = ".hidden.csv .old/a.csv _archive/b.csv _noextension k=__HIVE_DEFAULT_PARTITION__/c.csv metadata/d.json"
		p.writeAll(data + " _SUCCESS _temporary/0/e.csv sub/.f.crc sub_$folder$")
		if _, got := p.list(t, ""); got != data {
			t.Errorf("listed %q", got)
		}
		if got := p.short(p.listing(t, "").PassedOver); got != "_SUCCESS _temporary sub/.f.crc sub_$folder$" {
			t.Errorf("passed over %q", got)
		}
	})
}

func TestExclusions(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		const all = "lake/a.avro lake/b[1].csv lake/x/a.avro lake/x/tmp/c.csv"
		p.writeAll(all)
		for pattern, want := range map[string]string{
			"*.avro":                      "lake/b[1].csv lake/x/tmp/c.csv",
			"x/*.avro":                    "lake/a.avro lake/b[1].csv lake/x/tmp/c.csv",
			"tmp/":                        "lake/a.avro lake/b[1].csv lake/x/a.avro",
			"**/x/**":                     "lake/a.avro lake/b[1].csv",
			p.root + "/lake/x":            "lake/a.avro lake/b[1].csv",
			dataset.QuoteName("b[1].csv"): "lake/a.avro lake/x/a.avro lake/x/tmp/c.csv",
			filepath.Base(p.root) + "/**": all, // which is above the path
		} {
			if _, got := p.list(t, "lake", pattern); got != want {
				t.Errorf("without %q: %q, want %q", pattern, got, want)
			}
		}
		if listing := p.listing(t, all, "*.avro", "x"); len(listing.Files) != 1 || listing.Excluded != 3 {
			t.Errorf("of files that paths name: %+v", listing)
		}
	})
}

func TestTablesAreKnownByTheirLogs(t *testing.T) {
	eachPlace(t, func(t *testing.T, p place) {
		p.writeAll("d/_delta_log/0.json d/k=1/a.parquet h/.hoodie/hoodie.properties h/b.parquet " +
			"i/metadata/v1.metadata.json i/metadata/snap.avro i/data/c.parquet plain/metadata/x.json")
		for paths, want := range map[string]string{
			"d": "Delta", "h": "Hudi", "i": "Iceberg", "i/data": "Iceberg", "d/k=1/*.parquet": "Delta", "**/b.parquet": "Hudi",
			"plain": "", "d/k=1/a.parquet": "", "d/_delta_log": "", "**/x.json": "",
		} {
			listing := p.listing(t, paths)
			above, err := p.TablesAbove(t.Context(), listing)
			check(t, err)
			got := ""
			for _, table := range append(above, listing.Tables...) {
				got += table.Kind
			}
			if got != want {
				t.Errorf("%q has the tables %q, want %q", paths, got, want)
			}
		}
		if _, got := p.list(t, ""); got != "d/k=1/a.parquet h/b.parquet i/data/c.parquet plain/metadata/x.json" {
			t.Errorf("listed %q", got)
		}
	})
}

func (p place) link(t *testing.T, name, to string) {
	t.Helper()
	if err := os.Symlink(to, filepath.Join(p.root, name)); err != nil {
		t.Skip(err)
	}
}

func TestLinksAreFollowedOnce(t *testing.T) {
	p := localPlace(t)
	p.writeAll("data/z.csv other/b.csv other/blob")
	for name, to := range map[string]string{
		"data/loop": ".", "data/more": "../other", "data/gone": "nothing", "data/self": "self",
		"data/current.csv": "z.csv", "data/named.csv": "../other/blob",
	} {
		p.link(t, name, to)
	}
	if _, got := p.list(t, "data"); got != "data/more/b.csv data/more/blob data/named.csv data/z.csv (vacant) (vacant)" {
		t.Errorf("listed %q", got)
	}
	if got := p.short(p.listing(t, "data").PassedOver); got != "data/current.csv data/gone data/loop data/self" {
		t.Errorf("passed over %q", got)
	}

	// The folder is first met under a name in which nothing matches.
	if _, got := p.list(t, "**/more/*.csv"); !strings.HasPrefix(got, "data/more/b.csv (") {
		t.Errorf("by a pattern: %q", got)
	}
}

func TestFoldersThatLinkToOneAnotherAreReadOnce(t *testing.T) {
	const folders = 20
	p := localPlace(t)
	for i := range folders {
		p.write(fmt.Sprintf("%d/a.csv", i), nil)
		for j := range folders {
			p.link(t, fmt.Sprintf("%d/to%d", i, j), fmt.Sprint("../", j))
		}
	}
	for _, path := range []string{"", "0", "**/*.csv"} {
		if files, _ := p.list(t, path); len(files) != folders {
			t.Errorf("%q has %d files", path, len(files))
		}
	}
}

func TestDotDotLeavesWhatALinkLeadsTo(t *testing.T) {
	p := localPlace(t)
	p.writeAll("real/work/x real/data/right.csv data/wrong.csv")
	p.link(t, "work", "real/work")
	for dir, path := range map[string]string{p.root + "/work": "../data", p.root: "work/../data/*.csv"} {
		listing, err := p.List(t.Context(), dataset.Selection{Dir: dir, Paths: []string{path}})
		if err != nil || len(listing.Files) != 1 || filepath.Base(listing.Files[0].Name) != "right.csv" {
			t.Errorf("%s from %s: %+v, %v", path, dir, listing.Files, err)
		}
	}
}

func TestAListingDuringRenamesHasEveryFileOrSaysSo(t *testing.T) {
	p := localPlace(t)
	p.writeAll("a/log.0 b/other")
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		name := filepath.Join(p.root, "a/log.0")
		for i := 1; ; i++ {
			next := filepath.Join(p.root, "ab"[i%2:][:1], fmt.Sprint("log.", i))
			if os.Rename(name, next) != nil {
				return
			}
			name = next
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	defer func() {
		close(stop)
		<-stopped
	}()

	for range 300 {
		if listing := p.listing(t, ""); len(listing.Files) != 2 && len(listing.Unreadable) == 0 {
			t.Fatalf("listed %+v", listing.Files)
		}
	}
}
