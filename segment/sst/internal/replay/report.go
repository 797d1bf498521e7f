package replay

import "github.com/skipstone/skipstone/bloomblock"

// Report is the outcome of a replay.
type Report struct {
	Location string `json:"location"`
	// Engine is "Pebble", "RocksDB" or "LevelDB".
	Engine string `json:"engine"`
	// Family is the column family that was replayed, and Families all that have a table.
	Family   string   `json:"column_family"`
	Families []string `json:"-"`
	// Misses are the lookups that come to no entry, not even a point delete.
	Lookups uint64 `json:"lookups"`
	Misses  uint64 `json:"misses"`
	// Generated says that the keys were made up. KeysLookHex says that they were
	// given, and seem to be the hexadecimal form of what was meant.
	Generated   bool `json:"keys_generated"`
	KeysLookHex bool `json:"-"`

	Levels []Level `json:"levels"`
	// Runs start with those of Today and None.
	Runs       []Run       `json:"runs"`
	Unfiltered *Unfiltered `json:"unfiltered,omitempty"`
	Bypassed   *Bypassed   `json:"bypassed,omitempty"`

	// Advice says how the engine can adopt the runs' filters, and what was left out.
	Advice   []string `json:"advice"`
	Warnings []string `json:"warnings"`
	// Verdict is one sentence: what to change and what it would gain on these
	// keys, or that nothing would pay.
	Verdict string `json:"verdict"`
}

// Run returns the run with those filters and that kind, or nil. The kind is zero
// for Today, None, L6 and Front.
func (r *Report) Run(choice Filters, kind bloomblock.Kind) *Run {
	for i := range r.Runs {
		if r.Runs[i].Filters == choice && r.Runs[i].Kind == kind {
			return &r.Runs[i]
		}
	}
	return nil
}

// Level is a level that has tables.
type Level struct {
	Level  int    `json:"level"`
	Tables int    `json:"tables"`
	Keys   uint64 `json:"keys"`
}

// Run is what the lookups cost under one choice of filters.
type Run struct {
	Name    string  `json:"name"`
	Filters Filters `json:"filters"`
	// Kind is set where the tables get Skipstone's filters.
	Kind bloomblock.Kind `json:"kind,omitempty"`
	// Adoptable says that the engine can be set up this way.
	Adoptable bool `json:"adoptable"`
	Cost
	// Levels add up to Cost, but for the memory and the skips of a filter in front.
	Levels []LevelCost `json:"levels"`
}

// LevelCost is one level's part of a run.
type LevelCost struct {
	Level int `json:"level"`
	Cost
}

// Cost counts a table read whether or not the engine's cache would serve it.
type Cost struct {
	FilterBytes uint64 `json:"filter_bytes"`
	// FilterSkips and TableReads are over all lookups.
	FilterSkips  uint64  `json:"filter_skips"`
	TableReads   uint64  `json:"table_reads"`
	MissReads    uint64  `json:"table_reads_by_misses"`
	ReadsPerMiss float64 `json:"reads_per_miss"`
}

// Unfiltered is the tables that lack a filter which Get would ask, with an
// estimate for giving them the engine's own.
type Unfiltered struct {
	Tables          int     `json:"tables"`
	Keys            uint64  `json:"keys"`
	OwnBytes        uint64  `json:"own_bloom_bytes"`
	OwnReadsPerMiss float64 `json:"own_bloom_reads_per_miss"`
}

// Bypassed is the tables whose filters Get does not ask.
type Bypassed struct {
	Tables              int     `json:"tables"`
	FilterBytes         uint64  `json:"filter_bytes"`
	ReadsPerMissIfAsked float64 `json:"reads_per_miss_if_asked"`
}
