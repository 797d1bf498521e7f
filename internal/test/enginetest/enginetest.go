// Package enginetest has real RocksDB and LevelDB libraries write and read
// databases for tests, through a small C program.
package enginetest

import (
	_ "embed" // for the driver's source
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

//go:embed driver/driver.c
var driverSource string

//go:embed driver/embedded.cc
var embeddedSource string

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
	flags = []string{"-I" + prefix + "/include", "-L" + prefix + "/lib", "-Wl,-rpath," + prefix + "/lib", "-lrocksdb"}
	return prefix + "/include/rocksdb/c.h", flags
}

// Driver is an engine that is ready to run scripts.
type Driver struct{ path string }

// Build compiles the driver, or skips the test if the engine is not installed.
func Build(t testing.TB, e Engine) Driver {
	t.Helper()
	return Driver{path: compile(t, e, driverSource, "cc", "-x", "c")}
}

// TableWithEmbeddedBlobs has RocksDB 11 write a table with a blob between its blocks.
func TableWithEmbeddedBlobs(t testing.TB) []byte {
	t.Helper()
	program := compile(t, RocksDB11, embeddedSource, "c++", "-std=c++20", "-x", "c++")
	path := filepath.Join(t.TempDir(), "table.sst")
	if out, err := exec.CommandContext(t.Context(), program, path).CombinedOutput(); err != nil {
		t.Fatalf("writing the table: %v\n%s", err, out)
	}
	table, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// compile links source with the engine, and returns the program's path.
func compile(t testing.TB, e Engine, source, compiler string, language ...string) string {
	t.Helper()
	header, flags := e.installation()
	if _, err := os.Stat(header); err != nil || e == RocksDB11 && os.Getenv("SKIPSTONE_ROCKSDB") == "" {
		testenv.Missing(t, "the library "+string(e))
	}
	if _, err := exec.LookPath(compiler); err != nil {
		testenv.Missing(t, "the compiler "+compiler)
	}

	program := filepath.Join(t.TempDir(), "driver")
	cc := exec.CommandContext(t.Context(), compiler, slices.Concat(language, []string{"-o", program, "-"}, flags)...)
	cc.Stdin = strings.NewReader(source)
	if out, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("compiling for %s: %v\n%s", e, err, out)
	}
	return program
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
	out, err := d.run(t, dir, options, script)
	if err != nil {
		t.Fatalf("the engine, with %q: %v", options, err)
	}
	return out
}

// Opens reports whether the engine opens the database in dir, which that may change.
func (d Driver) Opens(t testing.TB, dir, options string) bool {
	_, err := d.run(t, dir, options, new(Script))
	return err == nil
}

func (d Driver) run(t testing.TB, dir, options string, script *Script) (string, error) {
	var stderr strings.Builder
	engine := exec.CommandContext(t.Context(), d.path, dir, options)
	engine.Dir = filepath.Dir(d.path)
	engine.Stdin = strings.NewReader(script.text.String())
	engine.Stderr = &stderr
	out, err := engine.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, &stderr)
	}
	return string(out), nil
}
