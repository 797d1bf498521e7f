package parquet_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/parquet"
	"github.com/skipstone/skipstone/lookup/store"
)

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Index a file by one column, and read only the row group that may hold a key.
func Example() {
	type order struct {
		ID   int32  `parquet:"id"`
		City string `parquet:"city"`
	}
	var data bytes.Buffer
	exitOn(parquetgo.Write(&data, []order{{5, "Rome"}, {6, "Oslo"}, {7, "Lima"}}, parquetgo.MaxRowsPerRowGroup(2)))

	ctx := context.Background()
	file, err := parquet.Open(ctx, bytes.NewReader(data.Bytes()), int64(data.Len()))
	exitOn(err)
	ids, err := file.Column("id")
	exitOn(err)

	dir, err := os.MkdirTemp("", "orders")
	exitOn(err)
	defer func() { exitOn(os.RemoveAll(dir)) }()
	x, err := index.Open(ctx, store.Dir(dir), index.Options{Create: true})
	exitOn(err)
	defer func() { exitOn(x.Close()) }()
	files := []index.File{{Name: "orders.parquet", Version: "1"}}
	batch := x.NewBatch(ctx)
	exitOn(batch.Add(files[0], ids.Keys(ctx)))
	exitOn(batch.Commit(ctx))

	view, err := x.View(files)
	exitOn(err)
	key := ids.Type().AppendKey(nil, []byte("007"))
	candidates, err := view.AppendCandidates(ctx, nil, key)
	exitOn(err)
	for _, c := range candidates { // the Part of a file that is not covered would be index.WholeFile
		rows := ids.NewCursor(ctx, c.Part)
		for rows.Next() {
			if slices.ContainsFunc(rows.Keys(), func(k []byte) bool { return bytes.Equal(k, key) }) {
				row, err := rows.AppendRow(nil)
				exitOn(err)
				fmt.Printf("row group %d: %s\n", c.Part, row)
			}
		}
		exitOn(rows.Err())
		rows.Close()
	}
	// Output: row group 1: {"id":7,"city":"Lima"}
}
