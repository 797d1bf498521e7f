package parquet_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	pt "github.com/skipstone/skipstone/internal/test/parquettest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// oneList returns a chunk of one row, whose list has a value so many times.
func oneList(count int, value string) pt.Chunk {
	repetitions := pt.Levels(pt.Run(1, 0), pt.Run(count-1, 1))
	return pt.Plain(pt.Dictionary(value), indexes(count, 0, repetitions, pt.Levels(pt.Run(count, 1))))
}

func wantRefusal(t *testing.T, file []byte, cause string, mostBytes uint64) {
	t.Helper()
	var err error
	allocated := testenv.AllocatedBytes(func() { _, err = allRows(t, file) })
	if err == nil || !strings.Contains(err.Error(), cause) || allocated > mostBytes {
		t.Errorf("%v after %d MiB; want an error that says %q", err, allocated>>20, cause)
	}
	if strings.Contains(cause, "limit") != errors.Is(err, parquet.ErrInvalid) {
		t.Errorf("%v is of the wrong class", err)
	}
}

func TestClaimsAreRefusedBeforeMemoryIsTaken(t *testing.T) {
	hugePage := pt.Data(1, format.Plain, pt.Strings("a")).Zstd()
	hugePage.Header.UncompressedPageSize = math.MaxInt32
	snappyBomb := pt.Data(1, format.Plain, pt.Strings("a")).StoredAs([]byte("\xff\xff\xff\xff\x07\x00a"))
	hugeDictionary := pt.Dictionary("a")
	hugeDictionary.Header.DictionaryPageHeader.V.NumValues = math.MaxInt32
	hugeALP := pt.Data(1, format.ALP, []byte("\x00\x00\x0f\xff\xff\xff\x7f"))
	deep := pt.Leaf("k", format.Optional, format.Int32)
	for range 300 {
		deep = pt.Group("g", format.Optional, deep)
	}
	decimal := []pt.Field{pt.Leaf("k", format.Required, format.ByteArray).As(deprecated.Decimal)}

	for cause, file := range map[string][]byte{
		"limit of 256 MiB":      pt.File(1, required, pt.Chunk{Codec: format.Zstd, Pages: []pt.Page{hugePage}}),
		"does not expand":       pt.File(1, required, pt.Chunk{Codec: format.Snappy, Pages: []pt.Page{snappyBomb}}),
		"values that it claims": pt.File(1, required, pt.Plain(hugeDictionary, indexes(1, 0))),
		"fewer values":          pt.File(math.MaxInt32, required, pt.Plain(pt.Data(math.MaxInt32, format.Plain, pt.Strings("a")))),
		"over the limit":        pt.File(1, []pt.Field{pt.Leaf("k", format.Required, format.Double)}, pt.Plain(hugeALP)),
		"limit of 255":          pt.File(0, []pt.Field{deep}, pt.Plain()),
		"limit of 512 bytes":    pt.File(1, decimal, pt.Plain(pt.Data(1, format.Plain, pt.Strings(strings.Repeat("7", 513))))),
	} {
		wantRefusal(t, file, cause, 1<<20)
	}
}

func TestALongListIsRead(t *testing.T) {
	const count = 200_000
	got, err := allRows(t, pt.File(1, repeated, oneList(count, "a")))
	if want := `{"k":["a"` + strings.Repeat(`,"a"`, count-1) + `]}`; err != nil || got != want {
		t.Fatalf("%d bytes of %d, %v", len(got), len(want), err)
	}
}

func TestAHugeRowIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills a row to its limits")
	}
	const mostBytes = 320 << 20
	long := strings.Repeat("x", 60_000)
	id := pt.Plain(pt.Data(1, format.Plain, pt.Strings("a")))
	beside := []pt.Field{required[0], pt.Leaf("tags", format.Repeated, format.ByteArray)}

	wantRefusal(t, pt.File(1, repeated, oneList(math.MaxInt32, "")), "limit of 8388608", mostBytes)
	wantRefusal(t, pt.File(1, repeated, oneList(1e6, long)), "limit of 64 MiB", mostBytes)
	wantRefusal(t, pt.File(1, beside, id, oneList(math.MaxInt32, "")), "limit of 8388608", mostBytes)
	wantRefusal(t, pt.File(1, beside, id, oneList(1e6, long)), "limit of 64 MiB", mostBytes)
}

func TestThePagesOfAllColumnsShareALimit(t *testing.T) {
	if testing.Short() {
		t.Skip("it fills a cursor to its limit")
	}
	page := pt.Data(1, format.Plain, pt.Strings("a"), make([]byte, 16<<20)).Zstd()
	chunks := slices.Repeat([]pt.Chunk{{Codec: format.Zstd, Pages: []pt.Page{page}}}, 200)
	wantRefusal(t, pt.File(1, slices.Repeat(required, len(chunks)), chunks...), "limit of 256 MiB and 8 times", 300<<20)
}

func TestABillionRowsInOnePageCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	file := pt.File(1e9, required, pt.Plain(pt.Dictionary("a"), indexes(1e9, 0)))
	count := 0
	err := column(t, file, "k").Keys(ctx)(func(int64, []byte) error {
		count++
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || count > 10_000 {
		t.Fatalf("%d keys, %v", count, err)
	}
}
