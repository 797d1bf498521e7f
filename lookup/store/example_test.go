package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	s, err := store.Open(ctx, store.Dir(dir), store.Options{Create: true})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = s.Close() }()

	batch := s.NewBatch(ctx)
	defer func() { _ = batch.Abort() }() // does nothing after Commit
	for key, value := range map[string]string{"granite": "igneous", "slate": "metamorphic"} {
		if err := batch.Set([]byte(key), []byte(value)); err != nil {
			log.Panic(err)
		}
	}
	if _, err := batch.Commit(ctx); err != nil {
		log.Panic(err)
	}

	for _, key := range []string{"slate", "chalk"} {
		value, found, err := s.Get(ctx, []byte(key))
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%s: %q %v\n", key, value, found)
	}
	// Output:
	// slate: "metamorphic" true
	// chalk: "" false
}

func ExampleStore_Compact() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	s, err := store.Open(ctx, store.Dir(dir), store.Options{Create: true})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = s.Close() }()

	for day := range 3 {
		batch := s.NewBatch(ctx)
		if err := batch.Set(fmt.Appendf(nil, "sensor/%d", day%2), fmt.Appendf(nil, "day %d", day)); err != nil {
			log.Panic(err)
		}
		if _, err := batch.Commit(ctx); err != nil {
			log.Panic(err)
		}
	}
	if _, err := s.Compact(ctx, store.CompactOptions{}); err != nil {
		log.Panic(err)
	}
	// The old files stay for an hour, for readers of older generations. Call
	// Clean now and then to remove those whose time is up.
	if _, err := s.Clean(ctx, store.CleanOptions{}); err != nil {
		log.Panic(err)
	}

	fmt.Println("segments:", len(s.Segments()))
	cursor := s.Scan(ctx, lookup.ScanOptions{Prefix: []byte("sensor/")})
	for cursor.Next() {
		fmt.Printf("%s: %s\n", cursor.Key(), cursor.Value())
	}
	if err := cursor.Err(); err != nil {
		log.Panic(err)
	}
	// Output:
	// segments: 1
	// sensor/0: day 2
	// sensor/1: day 1
}
