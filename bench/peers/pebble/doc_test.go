// Package pebble_test has benchmarks against Pebble v2: writing and merging tables,
// small commits, asking many filters, and Skipstone's filters inside Pebble.
//
// Whole lookups are timed in cmd/skipstone/internal/pebblebench, on the databases
// that "skipstone bench --vs pebble" builds.
package pebble_test

import "github.com/cockroachdb/pebble/v2"

// errorsOnly keeps Pebble's progress messages out of the results.
type errorsOnly struct{ pebble.Logger }

func (errorsOnly) Infof(string, ...any) {}

var logger = errorsOnly{pebble.DefaultLogger}
