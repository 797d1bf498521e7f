package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/lookup/store"
)

// Filters that let too many misses through are replaced without rewriting the data.
func ExampleStore_Rebuild() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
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
	for i := range 1000 {
		if err := batch.Set(fmt.Append(nil, "key", i), nil); err != nil {
			log.Panic(err)
		}
	}
	if _, err := batch.Commit(ctx); err != nil {
		log.Panic(err)
	}
	// So little memory makes misses read often.
	if _, err := s.Rebuild(ctx, store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 600}}); err != nil {
		log.Panic(err)
	}

	inspection, err := s.Inspect(ctx, store.InspectOptions{})
	if err != nil {
		log.Panic(err)
	}
	if advice := inspection.Advice; advice != nil {
		info, err := s.Rebuild(ctx, advice.Rebuild)
		if err != nil {
			log.Panic(err)
		}
		fmt.Println("filters rebuilt:", info.Filters)
		fmt.Println("at most 0.01 wasted reads per miss:", info.WastedReads <= 0.01)
	}
	verification, err := store.Verify(ctx, store.Dir(dir), store.VerifyOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("faults:", len(verification.Faults))
	// Output:
	// filters rebuilt: 1
	// at most 0.01 wasted reads per miss: true
	// faults: 0
}
