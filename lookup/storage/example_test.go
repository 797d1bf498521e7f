package storage_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/skipstone/skipstone/lookup/storage"
)

// Of two writers that build on the same manifest, only the first succeeds.
func ExampleDir() {
	ctx := context.Background()
	path, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(path) }()
	dir := storage.Dir(path)

	base, _ := dir.SwapManifest(ctx, "", []byte("empty"))
	_, first := dir.SwapManifest(ctx, base, []byte("Ann's"))
	_, second := dir.SwapManifest(ctx, base, []byte("Bob's"))
	fmt.Println(first, errors.Is(second, storage.ErrConflict))
	// Output: <nil> true
}
