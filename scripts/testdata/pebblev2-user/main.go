// This program uses pebblev2 as the released docs show.
package main

import (
	"errors"
	"log"

	"github.com/cockroachdb/pebble/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
)

func main() {
	opts := &pebble.Options{CacheSize: 256 << 20}
	check(pebblev2.Install(opts, bloomblock.Options{Kind: bloomblock.Ribbon}))
	db, err := pebble.Open("data", opts)
	check(err)

	check(db.Set([]byte("apple"), nil, nil))
	check(db.Set([]byte("pear"), nil, nil))
	check(db.Flush())

	if _, _, err := db.Get([]byte("mango")); !errors.Is(err, pebble.ErrNotFound) {
		log.Fatalf("a miss returned %v", err)
	}
	if skipped := db.Metrics().Filter.Hits; skipped != 1 {
		log.Fatalf("the filter skipped %d tables, want 1", skipped)
	}
	check(db.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
