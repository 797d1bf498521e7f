package pebblev2_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev2"
)

func ExampleOpen() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	db, err := pebblev2.Open("data", &pebble.Options{FS: vfs.NewMem()}, pebblev2.Options{})
	check(err)
	defer func() { check(db.Close()) }()
	check(db.WaitReady(context.Background())) // optional: answers are right before, too

	batch := db.NewBatch()
	check(batch.Set([]byte("apple"), []byte("red"), nil))
	check(batch.Commit(pebble.Sync))
	check(batch.Close())

	for _, key := range []string{"apple", "mango"} {
		found, err := db.Has([]byte(key))
		check(err)
		fmt.Println(key, found)
	}
	fmt.Println("lookups that never reached Pebble:", db.Stats().FilterSkips)
	// Output:
	// apple true
	// mango false
	// lookups that never reached Pebble: 1
}

func ExampleInstall() {
	opts := &pebble.Options{CacheSize: 256 << 20, FS: vfs.NewMem()}
	if err := pebblev2.Install(opts, bloomblock.Options{Kind: bloomblock.Ribbon}); err != nil {
		log.Fatal(err)
	}
	db, err := pebble.Open("data", opts)
	if err != nil {
		log.Fatal(err)
	}

	err = errors.Join(db.Set([]byte("apple"), nil, nil), db.Set([]byte("pear"), nil, nil), db.Flush())
	if err != nil {
		log.Fatal(err)
	}
	_, _, err = db.Get([]byte("mango"))
	fmt.Println(err)
	fmt.Println("tables skipped:", db.Metrics().Filter.Hits)
	if err := db.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// pebble: not found
	// tables skipped: 1
}

// Tables in L0 are short-lived and all probed, so they get the fastest filter.
// The deeper levels hold most keys, and get the smallest.
func ExampleInstall_perLevel() {
	opts := &pebble.Options{}
	err := pebblev2.Install(opts,
		bloomblock.Options{Kind: bloomblock.Blocked, BitsPerKey: 16},
		bloomblock.Options{Kind: bloomblock.Ribbon, FalsePositiveRate: 0.01, MaxBytes: 512 << 10})
	fmt.Println(opts.Levels[6].FilterPolicy.Name(), err)
	// Output: skipstone.Filter <nil>
}
