package verify_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/ssttest"
)

func TestRocksDBDatabases(t *testing.T) {
	fill := func(s *enginetest.Script, n int) *enginetest.Script {
		for _, r := range ssttest.SampleRecords(n) {
			s.Add("put", r.Key, r.Value)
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
			d, err := sst.ReadDir(t.Context(), dir)
			if err != nil || len(d.Tables) != 2 || d.Tables[0].Level == 0 || d.Tables[1].Family != "second" || d.Tables[1].Level != 0 {
				t.Errorf("ReadDir = %+v, %v", d, err)
			}
			ssttest.WantVerdict(t, dir)
			driver.Run(t, dir, "", new(enginetest.Script).Add("put", "a", "b").Add("second-family").Add("drop-family"))
			if report := ssttest.WantVerdict(t, dir, "not checked: .*write-ahead log"); report.Tables != 1 {
				t.Errorf("after dropping a family, checked %d tables", report.Tables)
			}

			const blobs = "enable_blob_files=true;"
			checkBlobDamage(t, write(blobs, script()))
			const collected = blobs + "enable_blob_garbage_collection=true;blob_garbage_collection_age_cutoff=1"
			ssttest.WantVerdict(t, write(collected, fill(script(), 50).Add("compact")))
			const partitioned = "block_based_table_factory={filter_policy=bloomfilter:10;index_type=kTwoLevelIndexSearch;" +
				"partition_filters=true;metadata_block_size=128;block_size=256}"
			ssttest.WantVerdict(t, write("comparator=rocksdb.ReverseBytewiseComparator;"+partitioned, script()))
			const logged = "merge_operator=stringappend;wal_compression=kZSTD;track_and_verify_wals_in_manifest=true"
			ssttest.WantVerdict(t, write(logged, script().Add("merge", "a", "b").Add("flush")))
			ssttest.WantVerdict(t, write("block_based_table_factory={checksum=kNoChecksum}", script()), "not checked: .*without checksums")
			ssttest.WantVerdict(t, write("wal_dir="+t.TempDir(), script()), "not checked: .*logs, which the options keep there")

			var stamped []string
			if engine == enginetest.RocksDB7 { // whose default is write_global_seqno
				stamped = []string{"not checked: .*global sequence number"}
			}
			ssttest.WantVerdict(t, write("", script().Add("ingest", "a", "newer")), stamped...)

			const plain = "allow_mmap_reads=true;prefix_extractor=capped:3;table_factory={id=PlainTable}"
			_, err = sst.Check(t.Context(), write(plain, script()), sst.CheckOptions{})
			ssttest.WantUnsupported(t, err, "RocksDB plain table")

			checkSwappedTable(t, driver)
			checkCurrent(t, driver)
			checkTrackedLogs(t, driver)
			if engine == enginetest.RocksDB11 {
				checkChainedLogs(t, driver)
			}
		})
	}
}

// wantDamageLikeRocksDB changes a copy of the database, and wants a fault where RocksDB refuses to open it.
func wantDamageLikeRocksDB(t *testing.T, driver enginetest.Driver, dir, options string, change func(dir string) error, want string) {
	t.Helper()
	changed := t.TempDir()
	ssttest.Check(t, os.CopyFS(changed, os.DirFS(dir)))
	ssttest.Check(t, change(changed))

	report, err := sst.Check(t.Context(), changed, sst.CheckOptions{})
	if err != nil || len(report.Faults) != 1 || !strings.Contains(report.Faults[0].Err.Error(), want) {
		t.Errorf("got %q and %v, want the fault %q", ssttest.FindingLines(report), err, want)
	}
	if driver.Opens(t, changed, options) {
		t.Errorf("%s: RocksDB opens it", want)
	}
}

func checkSwappedTable(t *testing.T, driver enginetest.Driver) {
	dir, script := t.TempDir(), new(enginetest.Script)
	for _, value := range []string{"1", "2", "3"} {
		script.Add("put", "a", value).Add("flush")
	}
	driver.Run(t, dir, "", script)
	ssttest.WantVerdict(t, dir)

	wantDamageLikeRocksDB(t, driver, dir, "", func(dir string) error {
		tables := ssttest.FilesOf(t, dir, "*.sst")
		data, err := os.ReadFile(tables[1])
		return errors.Join(err, os.WriteFile(tables[2], data, 0o644))
	}, "unique IDs differ")
}

func checkCurrent(t *testing.T, driver enginetest.Driver) {
	dir := t.TempDir()
	driver.Run(t, dir, "", new(enginetest.Script).Add("put", "a", "b").Add("flush"))
	for _, last := range []byte{'\v', ' ', '\r'} {
		wantDamageLikeRocksDB(t, driver, dir, "", func(dir string) error {
			path := filepath.Join(dir, "CURRENT")
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, append(bytes.TrimSpace(data), last), 0o644))
		}, "newline")
	}
}

// twoLogs leaves a write in a log that is no longer the current one.
func twoLogs() *enginetest.Script {
	return new(enginetest.Script).Add("put", "a", "1").Add("second-family").Add("put", "b", "2").Add("flush")
}

func checkTrackedLogs(t *testing.T, driver enginetest.Driver) {
	const options = "track_and_verify_wals_in_manifest=true"
	dir := t.TempDir()
	driver.Run(t, dir, options, twoLogs())
	ssttest.WantVerdict(t, dir, "not checked: .*write-ahead log")

	oldest := func(dir string) string { return ssttest.FilesOf(t, dir, "*.log")[0] }
	wantDamageLikeRocksDB(t, driver, dir, options, func(dir string) error { return os.Remove(oldest(dir)) }, "does not exist")
	wantDamageLikeRocksDB(t, driver, dir, options, func(dir string) error { return os.Truncate(oldest(dir), 0) }, "were synced")

	driver.Run(t, dir, options, twoLogs().Add("first-family").Add("flush"))
	ssttest.WantVerdict(t, dir)
}

func checkChainedLogs(t *testing.T, driver enginetest.Driver) {
	// In its default mode of recovery, RocksDB would drop the writes from the lost log on.
	const options = "track_and_verify_wals=true;wal_recovery_mode=kAbsoluteConsistency"
	dir := t.TempDir()
	driver.Run(t, dir, options, twoLogs())
	ssttest.WantVerdict(t, dir, "not checked: .*write-ahead log")

	removeLogs := func(count int) func(string) error {
		return func(dir string) error {
			var err error
			for _, path := range ssttest.FilesOf(t, dir, "*.log")[:count] {
				err = errors.Join(err, os.Remove(path))
			}
			return err
		}
	}
	wantDamageLikeRocksDB(t, driver, dir, options, removeLogs(1), "does not exist")
	wantDamageLikeRocksDB(t, driver, dir, options, removeLogs(2), "has none")

	driver.Run(t, dir, options, twoLogs().Add("first-family").Add("flush"))
	ssttest.WantVerdict(t, dir)
}
