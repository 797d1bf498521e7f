package files_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Index a folder by one column, and find the rows of some keys.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "logs")
	exitOn(err)
	defer func() { _ = os.RemoveAll(dir) }()
	exitOn(os.WriteFile(filepath.Join(dir, "monday.csv"), []byte("request,status\nr-81,500\nr-82,200\n"), 0o666))

	x, err := files.Open(ctx, store.Dir(filepath.Join(dir, "index")), files.Options{Create: true})
	exitOn(err)
	defer func() { _ = x.Close() }()

	settings := files.Settings{Paths: []string{dir}, Input: files.Input{Key: "request"}}
	_, err = x.Update(ctx, settings, files.UpdateOptions{})
	exitOn(err)

	// A file that the index has not seen is searched too.
	exitOn(os.WriteFile(filepath.Join(dir, "tuesday.jsonl"), []byte(`{"request":"r-81","status":200}`), 0o666))

	// Any number of goroutines can share a view. Make a new one to see newer files.
	view, err := x.View(ctx, files.ViewOptions{})
	exitOn(err)
	_, err = view.Find(ctx, [][]byte{[]byte("r-81"), []byte("r-99")}, files.FindOptions{}, func(m files.Match) error {
		if m.Found {
			fmt.Printf("%s %s\n", filepath.Base(m.File), m.Row)
		} else {
			fmt.Printf("no row has %s\n", m.Key)
		}
		return nil
	})
	exitOn(err)

	// Output:
	// monday.csv {"request":"r-81","status":"500"}
	// tuesday.jsonl {"request":"r-81","status":200}
	// no row has r-99
}
