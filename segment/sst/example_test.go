package sst_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// A segment becomes a table for DB.Ingest, which is then read back.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "tables")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	var file bytes.Buffer
	w, err := segment.NewWriter(&file, segment.Options{})
	check(err)
	check(w.Set([]byte("apple"), []byte("red")))
	check(w.Delete([]byte("banana")))
	summary, err := w.Finish()
	check(err)
	r, err := segment.NewReader(ctx, "fruit", segment.NewFile(bytes.NewReader(file.Bytes())), summary.SizeBytes)
	check(err)

	tables, err := sst.Export(ctx, dir, r.NewCursor(ctx), sst.ExportOptions{})
	check(err)

	table, err := sst.Open(ctx, tables[0].Path)
	check(err)
	defer func() { check(table.Close()) }()
	fmt.Println(table.Info().Format)
	records, err := table.NewCursor(ctx)
	check(err)
	for records.Next() {
		fmt.Printf("%s %q deleted=%v\n", records.Key(), records.Value(), records.Deleted())
	}
	check(records.Err())
	// Output:
	// Pebble v1
	// apple "red" deleted=false
	// banana "" deleted=true
}
