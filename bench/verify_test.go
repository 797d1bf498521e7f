package bench_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/enginetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
)

// BenchmarkVerifyRocksDB runs each command on a directory of RocksDB's, with a
// Bloom filter and otherwise default tables. sst_dump's verify only takes the
// blocks' checksums. Its check also decompresses them and walks the entries.
func BenchmarkVerifyRocksDB(b *testing.B) {
	if _, err := exec.LookPath("sst_dump"); err != nil {
		testenv.Missing(b, "sst_dump")
	}
	const tables = 8
	const options = "disable_auto_compactions=true;block_based_table_factory={filter_policy=bloomfilter:10}"
	records := uint64(duel.Scale(250_000))
	dir := duel.Folder(b, fmt.Sprintf("rocksdb7-%dx%d", tables, records), func(dir string) error {
		driver := enginetest.Build(b, enginetest.RocksDB7)
		for i := range uint64(tables) {
			var script enginetest.Script
			duel.Must(b, workload.Each(i*records, records, func(key, value []byte) error {
				script.Add("put", string(key), string(value))
				return nil
			}))
			driver.Run(b, dir, options, script.Add("flush"))
		}
		return nil
	})
	skipstone := filepath.Join(b.TempDir(), "skipstone")
	duel.Must(b, exec.CommandContext(b.Context(), "go", "build", "-o", skipstone, "../cmd/skipstone").Run())

	// sst_dump exits with 0 whatever it finds, so each side's output is counted.
	side := func(name, env, want string, times int, command ...string) duel.Side {
		return duel.Side{Name: name, Ops: 1, Do: func(int) {
			cmd := exec.CommandContext(b.Context(), command[0], command[1:]...)
			cmd.Env = append(os.Environ(), env)
			out, err := cmd.CombinedOutput()
			if err != nil || bytes.Count(out, []byte(want)) != times {
				b.Fatalf("%s: %v\n%s", name, err, out)
			}
		}}
	}
	sound := fmt.Sprintf("ok: no fault in %d tables", tables)
	duel.Run(b,
		side("verify", "GOMAXPROCS=", sound, 1, skipstone, "verify", dir),
		side("one-core", "GOMAXPROCS=1", sound, 1, skipstone, "verify", dir),
		side("sst_dump-verify", "LC_ALL=C", "The file is ok", tables, "sst_dump", "--file="+dir, "--command=verify"),
		side("sst_dump-check", "LC_ALL=C", "Process ", tables, "sst_dump", "--file="+dir, "--command=check", "--verify_checksum"),
	)
}
