package report

import (
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestPrintedCommandsCanBePasted(t *testing.T) {
	for want, place := range map[string]Place{
		`skipstone verify a/b.db`:                        {Path: "a/b.db"},
		`skipstone verify 'it'\''s $HOME'`:               {Path: "it's $HOME"},
		`skipstone verify ./-x`:                          {Path: "-x"},
		`skipstone verify s3://b/p --s3-path-style=true`: {"s3://b/p", []string{"--s3-path-style=true"}},
	} {
		if got := place.Command("verify"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRebuildCommandsLoseNothingOfABudget(t *testing.T) {
	for want, opts := range map[string]store.RebuildOptions{
		"skipstone rebuild s":                      {},
		"skipstone rebuild s --damaged-only":       {DamagedOnly: true},
		"skipstone rebuild s --wasted-reads 1e-05": {Budget: bloomblock.Budget{WastedReads: 1e-5}},
		"skipstone rebuild s --memory 64MiB":       {Budget: bloomblock.Budget{MemoryBytes: 64 << 20}},
		"skipstone rebuild s --memory 1025B":       {Budget: bloomblock.Budget{MemoryBytes: 1025}},
		"skipstone rebuild s --memory 1024TiB":     {Budget: bloomblock.Budget{MemoryBytes: 1 << 50}},
	} {
		if got := (Place{Path: "s"}).RebuildCommand(opts); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
