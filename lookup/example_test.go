package lookup_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// flushTo writes sorted keys as a segment, and returns its summary as the
// bytes that the host keeps in its own manifest.
func flushTo(path string, keys ...string) (summary []byte, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, file.Sync(), file.Close()) }()
	w, err := segment.NewWriter(file, segment.Options{})
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if err := w.Set([]byte(key), []byte("from "+filepath.Base(path))); err != nil {
			return nil, err
		}
	}
	finished, err := w.Finish()
	if err != nil {
		return nil, err
	}
	return finished.MarshalBinary()
}

// A host with its own files and its own manifest.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "host")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	type manifestEntry struct {
		file    string
		summary []byte
	}
	var manifest []manifestEntry
	for i, keys := range [][]string{{"apple", "pear"}, {"banana", "quince"}, {"rhubarb"}} {
		file := fmt.Sprintf("%d.seg", i)
		summary, err := flushTo(filepath.Join(dir, file), keys...)
		check(err)
		manifest = append(manifest, manifestEntry{file, summary})
	}

	// At start-up the manifest is all that is read.
	reader, err := lookup.New(func(_ context.Context, name string) (segment.File, error) {
		fmt.Println("opening", name)
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		return segment.NewFile(file), nil
	}, lookup.Options{})
	check(err)
	defer func() { check(reader.Close()) }()
	segments := make([]lookup.Segment, len(manifest))
	for i, entry := range manifest {
		segments[i].Name = entry.file
		check(segments[i].Summary.UnmarshalBinary(entry.summary))
	}
	check(reader.Update(segments))

	for _, key := range []string{"mango", "pear"} {
		value, found, err := reader.Get(context.Background(), []byte(key))
		check(err)
		fmt.Printf("%s: %v %q\n", key, found, value)
	}
	stats := reader.Stats()
	fmt.Println(stats.RangeSkips, "range skips,", stats.FilterSkips, "filter skips")
	// Output:
	// mango: false ""
	// opening 0.seg
	// pear: true "from 0.seg"
	// 2 range skips, 3 filter skips
}
