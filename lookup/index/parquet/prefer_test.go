package parquet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	parquetgo "github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/lookup/index/parquet"
)

type visit struct {
	Plain  *string  `parquet:"plain,optional,plain"`
	Listed *string  `parquet:"listed,optional,dict"`
	Delta  int64    `parquet:"delta,delta"`
	Tags   []string `parquet:"tags,list"`
}

func visits(n int) []visit {
	random := rand.New(rand.NewPCG(3, 4))
	sometimes := func() *string {
		if random.IntN(4) == 0 {
			return nil
		}
		return new(fmt.Sprint(random.IntN(n / 2)))
	}
	all := make([]visit, n)
	for i := range all {
		all[i] = visit{sometimes(), sometimes(), random.Int64N(int64(n)), []string{fmt.Sprint(i), "x"}[:i%3]}
	}
	return all
}

// wantedRows returns the rows that have a wanted key, and how many rows the cursor gave.
func wantedRows(t *testing.T, cursor *parquet.Cursor, wanted func([]byte) bool) (found []string, given int) {
	t.Helper()
	defer cursor.Close()
	for ; cursor.Next(); given++ {
		for i := range cursor.KeyCount() {
			if wanted(cursor.Key(i).Text) {
				row, _ := cursor.AppendRow(nil)
				found = append(found, string(row))
			}
		}
	}
	if err := cursor.Err(); err != nil {
		t.Fatal(err)
	}
	return found, given
}

func TestPreferringKeysLosesNoRow(t *testing.T) {
	const rows = 3000
	file := openFile(t, write(t, visits(rows), parquetgo.PageBufferSize(1000), parquetgo.DictionaryMaxBytes(6000)))
	rare := func(key []byte) bool { return slices.Contains([]string{"0", "77", "1499"}, string(key)) }
	common := func(key []byte) bool { return key[len(key)-1] < '5' }
	none := func([]byte) bool { return false }

	for _, paths := range [][]string{{"plain"}, {"listed"}, {"delta"}, {"plain", "listed", "delta"}, {"delta", "tags"}, {}} {
		var columns []*parquet.Column
		for _, path := range paths {
			found, _ := file.ColumnsLike(path, nil)
			columns = append(columns, found[0])
		}
		for name, wanted := range map[string]func([]byte) bool{"rare": rare, "common": common, "none": none} {
			want, _ := wantedRows(t, file.NewCursor(t.Context(), 0, columns...), wanted)
			cursor := file.NewCursor(t.Context(), 0, columns...)
			cursor.Prefer(func(parquet.KeyType) func([]byte) bool { return wanted })
			got, given := wantedRows(t, cursor, wanted)

			if !slices.Equal(got, want) || len(want) == 0 && name != "none" && len(paths) > 0 {
				t.Errorf("%s keys in %v: %d rows, want %d", name, paths, len(got), len(want))
			}
			if name != "common" && !slices.Contains(paths, "tags") && given > rows/10 {
				t.Errorf("%s keys in %v: %d rows were given", name, paths, given)
			}
		}
	}
}
