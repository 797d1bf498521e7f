// Package enginetest has real RocksDB and LevelDB libraries write and read
// databases for tests, through a small C program.
package enginetest

import (
	_ "embed" // for the driver's source
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

//go:embed driver/driver.c
var driverSource string

// Engine is an installed library.
type Engine string

// The engines. The system's RocksDB is 7.8 on Debian 12, where the tests' cases
// were chosen. RocksDB 11 is under the prefix in SKIPSTONE_ROCKSDB.
const (
	LevelDB   Engine = "leveldb"
	RocksDB7  Engine = "rocksdb7"
	RocksDB11 Engine = "rocksdb11"
)

// installation returns the engine's header, and the compiler's flags for it.
func (e Engine) installation() (header string, flags []string) {
	switch e {
	case LevelDB:
		return "/usr/include/leveldb/c.h", []string{"-DLEVELDB", "-lleveldb"}
	case RocksDB7:
		return "/usr/include/rocksdb/c.h", []string{"-lrocksdb"}
	}
	prefix := os.Getenv("SKIPSTONE_ROCKSDB")
	return prefix + "/include/rocksdb/c.h", []string{"-I" + prefix + "/include", "-L" + prefix + "/lib", "-Wl,-rpath," + prefix + "/lib", "-lrocksdb"}
}

// Driver is an engine that is ready to run scripts.
type Driver struct{ path string }

// Build compiles the driver, or skips the test if the engine is not installed.
func Build(t testing.TB, e Engine) Driver {
	t.Helper()
	header, flags := e.installation()
	if _, err := os.Stat(header); err != nil || e == RocksDB11 && os.Getenv("SKIPSTONE_ROCKSDB") == "" {
		testenv.Missing(t, "the library "+string(e))
	}
	if _, err := exec.LookPath("cc"); err != nil {
		testenv.Missing(t, "a C compiler")
	}
	d := Driver{filepath.Join(t.TempDir(), "driver")}
	cc := exec.CommandContext(t.Context(), "cc", append([]string{"-o", d.path, "-x", "c", "-"}, flags...)...)
	cc.Stdin = strings.NewReader(driverSource)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("compiling the driver for %s: %v\n%s", e, err, out)
	}
	return d
}

// Script is a list of the commands in driver.c.
type Script struct{ text strings.Builder }

// Add appends a command with its keys and values.
func (s *Script) Add(command string, arguments ...string) *Script {
	s.text.WriteString(command)
	for _, argument := range arguments {
		fmt.Fprintf(&s.text, " x%x", argument)
	}
	s.text.WriteByte('\n')
	return s
}

// Run opens or creates the database in dir, and returns what the script printed.
func (d Driver) Run(t testing.TB, dir, options string, script *Script) string {
	t.Helper()
	var stderr strings.Builder
	run := exec.CommandContext(t.Context(), d.path, dir, options)
	run.Dir, run.Stdin, run.Stderr = filepath.Dir(d.path), strings.NewReader(script.text.String()), &stderr
	out, err := run.Output()
	if err != nil {
		t.Fatalf("the engine, with %q: %v: %s", options, err, &stderr)
	}
	return string(out)
}
