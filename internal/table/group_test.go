package table

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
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

func TestTheCursorsOfAGroupKeepToTheirShare(t *testing.T) {
	const records, readAheadBytes = 120, 64 << 10
	for _, blockBytes := range []int{4 << 10, 60 << 10, MaxBlockBytes} {
		for _, first := range []int{0, 37} {
			group := NewGroup(0, readAheadBytes)
			var cursors []*LazyCursor
			var keys, values [2][][]byte
			for i, method := range []Compression{NoCompression, S2} {
				keys[i], values[i] = mixedRecords(byte(i), records)
				f, ref := write(t, method, blockBytes, keys[i], values[i])
				c := NewCursor(t.Context(), f, mustIndex(t, f, ref))
				group.Add(c)
				c.Seek(keys[i][first])
				cursors = append(cursors, NewLazyCursor(func() (*Cursor, error) { return c, nil }))
			}
			for n := first; n < records; n++ {
				for i, c := range cursors {
					if !c.Next() || !bytes.Equal(c.Key(), keys[i][n]) {
						t.Fatalf("blocks of %d: record %d is missing: %v", blockBytes, n, c.Err())
					}
					held := cap(c.reader.blocks.data) + c.reader.buf.MemoryBytes() + cap(c.iter.key)
					if held > readAheadBytes+MinHeldBytes+minHoldBytes/2 {
						t.Fatalf("blocks of %d: %d bytes are held at record %d", blockBytes, held, n)
					}
				}
				for i, c := range cursors {
					check(t, c.Load())
					if !bytes.Equal(c.Value(), values[i][n]) {
						t.Fatalf("blocks of %d: record %d has another value", blockBytes, n)
					}
				}
			}
			for _, c := range cursors {
				if c.Next() || c.Err() != nil {
					t.Fatalf("blocks of %d: after the last record: %v", blockBytes, c.Err())
				}
			}
		}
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
