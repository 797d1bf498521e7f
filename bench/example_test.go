package bench_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/skipstone/skipstone/bench"
	"github.com/skipstone/skipstone/lookup/store"
)

func ExampleStore() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	if err := writeUsers(ctx, store.Dir(dir)); err != nil {
		log.Fatal(err)
	}

	report, err := bench.Store(ctx, store.Dir(dir), bench.Options{Lookups: 100})
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range report.Runs {
		fmt.Println(run.Name, run.Lookups) // run.NsPerLookup is the figure to compare
	}
	_ = os.RemoveAll(dir)
	// Output:
	// filters-on 100
	// filters-off 100
}

func writeUsers(ctx context.Context, storage store.Storage) error {
	s, err := store.Open(ctx, storage, store.Options{Create: true})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()

	batch := s.NewBatch(ctx)
	for i := range 1000 {
		if err := batch.Set(fmt.Appendf(nil, "user-%05d", 7*i), []byte("profile")); err != nil {
			return err
		}
	}
	_, err = batch.Commit(ctx)
	return err
}
