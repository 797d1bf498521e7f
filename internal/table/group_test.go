package table

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/workload"
)

// mixedRecords has small and large keys and values, which compress or do not.
func mixedRecords(seed byte, n int) (keys, values [][]byte) {
	source := rand.NewChaCha8([32]byte{seed})
	random := rand.New(source)
	for i := range n {
		key := fmt.Appendf(nil, "%04d", i)
		if random.IntN(20) == 0 {
			key = append(key, make([]byte, MaxKeyBytes-len(key))...)
		}
		value := bytes.Repeat([]byte{seed, byte(i)}, []int{0, 10, 10, 2000, 2000, 7000, 20_000, 100_000}[random.IntN(8)])
		if random.IntN(2) == 0 {
			_, _ = source.Read(value)
		}
		keys, values = append(keys, key), append(values, value)
	}
	return keys, values
}

// groupedCursor is a cursor of a group, and the records of its segment.
type groupedCursor struct {
	*LazyCursor
	keys, values [][]byte
}

func TestTheCursorsOfAGroupKeepToTheirShare(t *testing.T) {
	for _, blockBytes := range []int{4 << 10, 60 << 10, MaxBlockBytes} {
		for _, first := range []int{0, 37} {
			t.Run(fmt.Sprintf("blocks of %d from record %d", blockBytes, first), func(t *testing.T) {
				scanSideBySide(t, blockBytes, first)
			})
		}
	}
}

func scanSideBySide(t *testing.T, blockBytes, first int) {
	const records, readAheadBytes = 120, 64 << 10
	group := NewGroup(0, readAheadBytes)
	var cursors []groupedCursor
	for i, method := range []Compression{NoCompression, S2} {
		keys, values := mixedRecords(byte(i), records)
		f, ref := write(t, method, blockBytes, keys, values)
		c := NewCursor(t.Context(), f, mustIndex(t, f, ref))
		group.Add(c)
		c.Seek(keys[first])
		lazy := NewLazyCursor(func() (*Cursor, error) { return c, nil })
		cursors = append(cursors, groupedCursor{LazyCursor: lazy, keys: keys, values: values})
	}

	for n := first; n < records; n++ {
		stepSideBySide(t, cursors, n, readAheadBytes+MinHeldBytes+minHoldBytes/2)
	}
	for _, c := range cursors {
		if c.Next() || c.Err() != nil {
			t.Fatalf("after the last record: %v", c.Err())
		}
	}
}

// stepSideBySide moves every cursor to record n, and only then loads their values.
func stepSideBySide(t *testing.T, cursors []groupedCursor, n, mostHeldBytes int) {
	for _, c := range cursors {
		if !c.Next() || !bytes.Equal(c.Key(), c.keys[n]) {
			t.Fatalf("record %d is missing: %v", n, c.Err())
		}
		held := cap(c.reader.blocks.data) + c.reader.buf.MemoryBytes() + cap(c.iter.key) + cap(c.iter.expanded)
		if held > mostHeldBytes {
			t.Fatalf("%d bytes are held at record %d", held, n)
		}
	}
	for _, c := range cursors {
		check(t, c.Load())
		if !bytes.Equal(c.Value(), c.values[n]) {
			t.Fatalf("record %d has another value", n)
		}
	}
}

func TestAGroupTakesALargeBlockOfDeltasInParts(t *testing.T) {
	keys, values := workload.SortedRecords(0, 3000)
	f, ref := write(t, S2, 100<<10, keys, values)
	if counts := codecsOf(t, f, ref); counts[deltaCodec] < 3 {
		t.Fatalf("the blocks have the codecs %v", counts)
	}

	group := NewGroup(0, 0)
	var cursors []groupedCursor
	for range 2 {
		c := NewCursor(t.Context(), f, mustIndex(t, f, ref))
		group.Add(c)
		lazy := NewLazyCursor(func() (*Cursor, error) { return c, nil })
		cursors = append(cursors, groupedCursor{LazyCursor: lazy, keys: keys, values: values})
	}
	for n := range keys {
		stepSideBySide(t, cursors, n, MinHeldBytes+minHoldBytes/2)
	}
}

func TestAValueThatIsReadAgainIsCheckedAgain(t *testing.T) {
	group := NewGroup(0, 0)
	var files []*memFile
	var cursors []*LazyCursor
	for range 2 {
		f, ref := write(t, NoCompression, 4096, [][]byte{{'k'}}, [][]byte{make([]byte, 100_000)})
		c := NewLazyCursor(func() (*Cursor, error) {
			c := NewCursor(t.Context(), f, mustIndex(t, f, ref))
			group.Add(c)
			return c, nil
		})
		if !c.Next() {
			t.Fatal(c.Err())
		}
		files, cursors = append(files, f), append(cursors, c)
	}
	check(t, cursors[1].Load())
	if files[1].reads != 2 {
		t.Errorf("the index and the block that the group still had took %d reads", files[1].reads)
	}
	files[0].data[5000]++
	if err := cursors[0].Load(); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a value that changed: %v", err)
	}
}
