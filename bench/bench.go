// Package bench measures what filters save in a store, as "skipstone bench STORE"
// does. It is for a store that the command cannot reach, such as one behind your
// own [store.Storage].
//
// The benchmarks behind docs/performance.md are in this folder and those below it.
package bench

import (
	"context"

	"github.com/skipstone/skipstone/internal/bench/storebench"
	"github.com/skipstone/skipstone/lookup/store"
)

// Options choose the lookups. The zero value makes up to 10,000, half of them for
// keys drawn from the store and half for absent keys that look like those.
//
//   - Keys [][]byte are looked up instead, in their order.
//   - Lookups int is the exact number to make. Without it, each run stops after a few seconds.
//   - MissRatio *float64 is the share of them that are for absent keys.
type Options = storebench.Selection

// Report is the outcome of [Store]. WriteText and WriteHTML print it, and it marshals
// to the JSON of "skipstone bench --json". Its Warnings say why the figures may mislead.
type Report = storebench.Report

// Store makes the same lookups with filters on and off, and reports their latency,
// reads, bytes and opens. It never changes the store, and does not see commits that
// others make meanwhile.
//
// Every answer is checked. A wrong one is an error of the class [store.ErrDamaged].
func Store(ctx context.Context, storage store.Storage, opts Options) (*Report, error) {
	return storebench.Store(ctx, storage, storebench.Options{Selection: opts})
}
