package lookup_test

import (
	"bytes"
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

// A host that reads its segments itself can stop at the latest version of a
// key, or go on and gather merge operands.
func ExampleSnapshot_Candidates() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	var segments []lookup.Segment
	var readers []*segment.Reader
	for i, record := range [][2]string{{"ann/visits", "+2"}, {"bob/visits", "+7"}, {"ann/visits", "+3"}, {"ann/zone", "CET"}} {
		var file bytes.Buffer
		w, err := segment.NewWriter(&file, segment.Options{PrefixRule: segment.DelimitedPrefix('/')})
		check(err)
		check(w.Set([]byte(record[0]), []byte(record[1])))
		summary, err := w.Finish()
		check(err)
		name := fmt.Sprintf("%d.seg", i)
		r, err := segment.NewReader(ctx, name, segment.NewFile(bytes.NewReader(file.Bytes())), summary.SizeBytes)
		check(err)
		segments = append(segments, lookup.Segment{Name: name, Summary: summary})
		readers = append(readers, r)
	}
	neverCalled := func(context.Context, string) (segment.File, error) { return nil, errors.ErrUnsupported }
	reader, err := lookup.New(neverCalled, lookup.Options{})
	check(err)
	check(reader.Update(segments))

	key := []byte("ann/visits")
	for i, name := range reader.Snapshot().Candidates(key) {
		operand, state, err := readers[i].Get(ctx, key)
		check(err)
		if state == segment.Present { // a candidate may be a false positive
			fmt.Printf("%s in %s\n", operand, name)
		}
	}
	for _, name := range reader.Snapshot().ScanCandidates(lookup.ScanOptions{Prefix: []byte("ann/")}) {
		fmt.Println("ann/ may be in", name)
	}
	// Output:
	// +3 in 2.seg
	// +2 in 0.seg
	// ann/ may be in 3.seg
	// ann/ may be in 2.seg
	// ann/ may be in 0.seg
}
