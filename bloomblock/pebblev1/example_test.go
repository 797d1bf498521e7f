package pebblev1_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev1"
)

func ExampleOpen() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	db, err := pebblev1.Open("data", &pebble.Options{FS: vfs.NewMem()}, pebblev1.Options{})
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
	cache := pebble.NewCache(256 << 20)
	defer cache.Unref()
	opts := &pebble.Options{Cache: cache, FS: vfs.NewMem()}
	if err := pebblev1.Install(opts, bloomblock.Options{Kind: bloomblock.Ribbon}); err != nil {
		log.Panic(err)
	}
	db, err := pebble.Open("data", opts)
	if err != nil {
		log.Panic(err)
	}

	err = errors.Join(db.Set([]byte("apple"), nil, nil), db.Set([]byte("pear"), nil, nil), db.Flush())
	if err != nil {
		log.Panic(err)
	}
	_, _, err = db.Get([]byte("mango"))
	fmt.Println(err)
	fmt.Println("tables skipped:", db.Metrics().Filter.Hits)
	if err := db.Close(); err != nil {
		log.Panic(err)
	}
	// Output:
	// pebble: not found
	// tables skipped: 1
}
