// Package testenv holds what the tests of several packages share: how long to
// run, what to do without an outside program, golden files and rate checks.
package testenv

import (
	"os"
	"runtime"
	"testing"
)

// Long reports whether SKIPSTONE_LONG asks for the long form of each test.
func Long() bool { return os.Getenv("SKIPSTONE_LONG") != "" }

// Missing skips a test that needs an outside program or file. Under
// SKIPSTONE_NO_SKIP, which the CI script sets, it fails the test instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("SKIPSTONE_NO_SKIP") != "" {
		t.Fatalf("%s is missing, and SKIPSTONE_NO_SKIP is set", what)
	}
	t.Skipf("skipped: %s is missing", what)
}

// AllocatedBytes returns how much the whole process allocated while run ran.
func AllocatedBytes(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
