package sst

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	pebblev1 "github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/segment/sst/lsm"
)

// findingLines has a line for each fault and omission.
func findingLines(report Report) (lines []string) {
	for _, f := range report.Faults {
		lines = append(lines, fmt.Sprintf("damaged: %s: %v", filepath.Base(f.File), f.Err))
	}
	for _, o := range report.NotChecked {
		lines = append(lines, fmt.Sprintf("not checked: %s: %s", filepath.Base(o.File), o.Reason))
	}
	return lines
}

// wantVerdict takes a pattern for each of the findingLines, and so none for a sound target.
func wantVerdict(t *testing.T, path string, patterns ...string) Report {
	t.Helper()
	report, err := Check(t.Context(), path, CheckOptions{})
	lines := findingLines(report)
	if err != nil || !slices.EqualFunc(lines, patterns, func(line, pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }) {
		t.Errorf("got %q and %v, want %q", lines, err, patterns)
	}
	return report
}

func filesOf(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) == 0 {
		t.Fatalf("no %s in %s: %v", pattern, dir, err)
	}
	return paths
}

// withChange runs try while the file is changed, or missing if change returns nil.
func withChange(t *testing.T, path string, change func(data []byte) []byte, try func()) {
	t.Helper()
	sound, err := os.ReadFile(path)
	check(t, errors.Join(err, os.Remove(path)))
	if changed := change(bytes.Clone(sound)); changed != nil {
		check(t, os.WriteFile(path, changed, 0o644))
	}
	try()
	check(t, os.WriteFile(path, sound, 0o644))
}

func checkBlobDamage(t *testing.T, dir string) {
	t.Helper()
	if report := wantVerdict(t, dir); report.BlobFiles == 0 {
		t.Errorf("no blob file was checked: %+v", report)
	}
	wantVerdict(t, filesOf(t, dir, "*.sst")[0], "not checked: .*blob files")
	blob := filesOf(t, dir, "*.blob")[0]
	for _, change := range []func([]byte) []byte{
		func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		func(data []byte) []byte { data[len(data)-10] ^= 1; return data },
		func(data []byte) []byte { return data[:0] },
		func([]byte) []byte { return nil },
	} {
		withChange(t, blob, change, func() { wantVerdict(t, dir, "damaged: "+filepath.Base(blob)) })
	}
}

func TestPebbleBlobFiles(t *testing.T) {
	dir := t.TempDir()
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatNewest}
	opts.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 10, MaxBlobReferenceDepth: 5}
	}
	db := openDB(t, dir, opts)
	for _, r := range sampleRecords(500) {
		check(t, db.Set([]byte(r.key), []byte(r.value), pebble.NoSync))
	}
	check(t, db.Flush())
	checkBlobDamage(t, dir)
}

func TestRangeDeletionInPebbleV1(t *testing.T) {
	for _, format := range []pebblev1.FormatMajorVersion{pebblev1.FormatDefault, pebblev1.FormatNewest} {
		dir := t.TempDir()
		db := openV1(t, dir, format)
		check(t, errors.Join(db.Set([]byte("a"), nil, nil), db.DeleteRange([]byte("m"), []byte("n"), nil), db.Flush()))
		wantVerdict(t, dir)
		check(t, db.Set([]byte("b"), nil, pebblev1.Sync))
		wantVerdict(t, dir, `not checked: \d+\.log: a write-ahead log`)
	}
}

func TestSplitUnderTheDefaultName(t *testing.T) {
	comparer := *sstable.DefaultComparer
	comparer.Split = func(key []byte) int { return len(bytes.TrimRight(key, "@xyz")) }
	for _, format := range []sstable.TableFormat{sstable.TableFormatRocksDBv2, sstable.TableFormatPebblev4, sstable.TableFormatMax} {
		for _, versionedEvery := range []int{1, 100} {
			var records []record
			for i := range 1000 {
				if records = append(records, record{key: fmt.Sprintf("%04d", i)}); i%versionedEvery == 0 {
					records = append(records, record{key: fmt.Sprintf("%04d@x", i)}, record{key: fmt.Sprintf("%04d@y", i)})
				}
			}
			data := tableOf(t, sstable.WriterOptions{TableFormat: format, Comparer: &comparer, FilterPolicy: pebbleBloom}, records)
			wantVerdict(t, saved(t, data), "not checked: .*a Split of its own")
		}
	}
}

// The filter lacks a tenth of the keys, and holds by chance a prefix of them all.
func TestALuckyPrefixDoesNotExcuseAWrongFilter(t *testing.T) {
	comparer := *sstable.DefaultComparer
	comparer.Split = func(key []byte) int {
		if bytes.HasSuffix(key, []byte("5")) {
			return len("key-")
		}
		return len(key)
	}
	data := tableOf(t, sstable.WriterOptions{Comparer: &comparer, FilterPolicy: pebbleBloom}, sampleRecords(200))
	wantVerdict(t, saved(t, data), "damaged: .*the filter hides 20 ")
}

func TestOnlyTheLiveKeysOfAVirtualTableAreRead(t *testing.T) {
	dir := t.TempDir()
	db := openDB(t, dir, &pebble.Options{FormatMajorVersion: pebble.FormatNewest})
	for i := range 100 {
		check(t, db.Set(fmt.Appendf(nil, "%03d", i), nil, pebble.NoSync))
	}
	check(t, errors.Join(db.Flush(), db.Excise(t.Context(), pebble.KeyRange{Start: []byte("010"), End: []byte("090")})))
	d, err := ReadDir(t.Context(), dir)
	if err != nil || len(d.Tables) != 1 || !d.Tables[0].Virtual {
		t.Fatalf("ReadDir = %+v, %v", d, err)
	}
	table, err := Open(t.Context(), d.Tables[0].Path)
	check(t, err)
	c, err := table.NewCursor(t.Context())
	check(t, err)
	var keys []string
	for c.Next() {
		keys = append(keys, string(c.Key()))
	}
	check(t, errors.Join(c.Err(), table.Close()))
	if len(keys) != 20 || keys[9] != "009" || keys[10] != "090" {
		t.Errorf("got %q", keys)
	}
}

func TestManifestAgainstTheFiles(t *testing.T) {
	dir := t.TempDir()
	db := openDB(t, dir, &pebble.Options{})
	for _, key := range []string{"a", "b", "c"} {
		check(t, errors.Join(db.Set([]byte(key), nil, pebble.NoSync), db.Flush()))
	}
	tables, manifest := filesOf(t, dir, "*.sst"), filesOf(t, dir, "MANIFEST-*")[0]
	for _, log := range filesOf(t, dir, "*.log") { // which a shorter manifest would need again
		check(t, os.Remove(log))
	}
	other, err := os.ReadFile(tables[1])
	check(t, err)
	const unfinished, damaged = "not checked: MANIFEST.*an unfinished edit", "damaged: MANIFEST.*checksum"
	for _, c := range []struct {
		path   string
		change func([]byte) []byte
		want   string
		tables int
	}{
		{manifest, func(data []byte) []byte { return data[:len(data)-5] }, unfinished, 2},
		{manifest, func(data []byte) []byte { clear(data[len(data)-20:]); return data }, unfinished, 2},
		{manifest, func(data []byte) []byte { return append(data, 1, 2, 3) }, unfinished, 3},
		{manifest, func(data []byte) []byte { data[len(data)-20] ^= 4; return data }, damaged, 3},
		{manifest, func(data []byte) []byte { clear(data[len(data)/2:][:8]); return data }, damaged, 3},
		{tables[0], func([]byte) []byte { return other }, `damaged: .*key "b" is outside the range`, 3},
		{tables[0], func([]byte) []byte { return nil }, "damaged: .*does not exist", 3},
		{tables[0], func(data []byte) []byte { data[len(data)-12] = 99; return data }, "not checked: .*table format 99", 2},
	} {
		withChange(t, c.path, c.change, func() {
			if report := wantVerdict(t, dir, c.want); report.Tables != c.tables {
				t.Errorf("%s: checked %d tables, want %d", c.want, report.Tables, c.tables)
			}
		})
	}
}

func TestATableThatIsCompactedAwayIsNotLost(t *testing.T) {
	dir := t.TempDir()
	db := openDB(t, dir, &pebble.Options{})
	for range 2 {
		check(t, errors.Join(db.Set([]byte("a"), nil, pebble.NoSync), db.Flush()))
	}
	before, err := lsm.ReadDatabase(t.Context(), dir)
	check(t, errors.Join(err, db.Compact(t.Context(), []byte("a"), []byte("b"), false)))
	for _, file := range before.Files {
		check(t, os.RemoveAll(file.Path)) // in case Pebble has yet to
	}
	found, err := before.Verify(t.Context(), nil)
	replaced := slices.DeleteFunc(found.NotChecked, func(o lsm.Omission) bool { return !strings.Contains(o.Reason, "replaced") })
	if err != nil || len(found.Faults) > 0 || len(replaced) != 2 {
		t.Errorf("got %v, %v and %v, want two replaced tables", found.Faults, replaced, err)
	}
	explain, live := before.Explainer(t.Context()), filesOf(t, dir, "*.sst")[0]
	if errors.Is(explain(before.Files[0].Path, fs.ErrNotExist), fs.ErrNotExist) || !errors.Is(explain(live, fs.ErrNotExist), fs.ErrNotExist) {
		t.Error("only a table that the manifest still lists can be lost")
	}
}

func TestALostManifestIsNotTakenForLooseTables(t *testing.T) {
	for _, others := range [][]string{{"OPTIONS-000003"}, {"LOCK", "LOG"}} {
		dir := filepath.Dir(saved(t, keptTable(t, "leveldb-bloom")))
		wantVerdict(t, dir)
		for _, name := range others {
			check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
		}
		wantVerdict(t, dir, "damaged: .*lost its manifest")
	}
}

func TestRocksDBDatabases(t *testing.T) {
	fill := func(s *enginetest.Script, n int) *enginetest.Script {
		for _, r := range sampleRecords(n) {
			s.Add("put", r.key, r.value)
		}
		return s.Add("flush")
	}
	for _, engine := range []enginetest.Engine{enginetest.RocksDB7, enginetest.RocksDB11} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			driver := enginetest.Build(t, engine)
			write := func(options string, script *enginetest.Script) string {
				dir := t.TempDir()
				driver.Run(t, dir, options, script)
				return dir
			}
			script := func() *enginetest.Script { return fill(new(enginetest.Script), 100) }

			dir := write("", fill(fill(script(), 10).Add("compact").Add("second-family").Add("delete-range", "a", "b"), 10))
			d, err := ReadDir(t.Context(), dir)
			if err != nil || len(d.Tables) != 2 || d.Tables[0].Level == 0 || d.Tables[1].Family != "second" || d.Tables[1].Level != 0 {
				t.Errorf("ReadDir = %+v, %v", d, err)
			}
			wantVerdict(t, dir)
			driver.Run(t, dir, "", new(enginetest.Script).Add("put", "a", "b").Add("second-family").Add("drop-family"))
			if report := wantVerdict(t, dir, "not checked: .*write-ahead log"); report.Tables != 1 {
				t.Errorf("after dropping a family, checked %d tables", report.Tables)
			}

			const blobs = "enable_blob_files=true;"
			checkBlobDamage(t, write(blobs, script()))
			wantVerdict(t, write(blobs+"enable_blob_garbage_collection=true;blob_garbage_collection_age_cutoff=1", fill(script(), 50).Add("compact")))
			wantVerdict(t, write("comparator=rocksdb.ReverseBytewiseComparator;block_based_table_factory={"+bloom10+twoLevels+"block_size=256}", script()))
			wantVerdict(t, write("merge_operator=stringappend;wal_compression=kZSTD;track_and_verify_wals_in_manifest=true", script().Add("merge", "a", "b").Add("flush")))
			wantVerdict(t, write("block_based_table_factory={checksum=kNoChecksum}", script()), "not checked: .*without checksums")
			wantVerdict(t, write("wal_dir="+t.TempDir(), script()), "not checked: .*logs, which the options keep there")

			var stamped []string
			if engine == enginetest.RocksDB7 { // whose default is write_global_seqno
				stamped = []string{"not checked: .*global sequence number"}
			}
			wantVerdict(t, write("", script().Add("ingest", "a", "newer")), stamped...)

			_, err = Check(t.Context(), write("allow_mmap_reads=true;prefix_extractor=capped:3;table_factory={id=PlainTable}", script()), CheckOptions{})
			wantUnsupported(t, err, "RocksDB plain table")
		})
	}
}

// Pebble's modules hold tables and databases from many of its versions, from
// RocksDB and from LevelDB. Some are broken on purpose.
func TestTheTestDataOfPebble(t *testing.T) {
	broken := regexp.MustCompile(`bad-magic|corrupt|out-of-order|broken-external-db$|find-mixed($|.000001)|v1.*tool.testdata$`)
	modules, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cockroachdb/pebble", "github.com/cockroachdb/pebble/v2").Output()
	check(t, err)
	counts := map[bool]int{}
	for module := range strings.Lines(string(modules)) {
		check(t, filepath.WalkDir(strings.TrimSpace(module), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !strings.Contains(path, "testdata") || !entry.IsDir() && !lsm.IsTableName(path) {
				return err
			}
			report, err := Check(t.Context(), path, CheckOptions{})
			if errors.Is(err, fs.ErrNotExist) { // a folder of other things
				return nil
			}
			lines, isBroken := findingLines(report), broken.MatchString(path)
			if counts[isBroken]++; err != nil || isBroken && len(lines) == 0 || !isBroken && len(report.Faults) > 0 {
				t.Errorf("%s: %q, %v", path, lines, err)
			}
			return nil
		}))
	}
	if counts[false] < 50 || counts[true] < 7 {
		t.Errorf("found %d healthy and %d broken targets", counts[false], counts[true])
	}
}
