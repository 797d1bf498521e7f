package chunk

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/fault"
)

// The limits on pages. A page is decompressed whole, and a row needs one page of
// each column, with its dictionary. DuckDB writes pages of up to 100 MB.
const (
	maxPageBytes = 256 << 20
	// Pages that are open together may take this much, and freeExpansion times
	// what they take in the file. So a wide file is read, and a small file
	// cannot ask for gigabytes.
	maxOpenBytes  = 256 << 20
	freeExpansion = 8
)

// Budget counts the memory of the pages that some Readers have open. The zero
// value is ready to use, by Readers in several goroutines too.
type Budget struct{ usedBytes atomic.Int64 }

// charge is what one page takes of a Budget.
type charge struct{ sizeBytes int64 }

// add charges for plainBytes of memory that come from storedBytes of the file.
func (c *charge) add(b *Budget, plainBytes, storedBytes int64) error {
	if max(plainBytes, storedBytes) > maxPageBytes {
		return fault.Invalid("a page takes %d MiB, which is over the limit of %d MiB; write the file with smaller pages",
			(max(plainBytes, storedBytes)-1)>>20+1, maxPageBytes>>20)
	}
	excess := max(0, plainBytes-freeExpansion*storedBytes)
	c.sizeBytes += excess
	if b.usedBytes.Add(excess) > maxOpenBytes {
		return fault.Invalid("the pages of one row expand past the limit of %d MiB and %d times their stored size; "+
			"write the file with smaller pages or row groups", maxOpenBytes>>20, freeExpansion)
	}
	return nil
}

func (c *charge) refund(b *Budget) {
	b.usedBytes.Add(-c.sizeBytes)
	c.sizeBytes = 0
}

// buffer is memory that is used again, by its owner and then by others.
type buffer struct{ bytes *[]byte }

// pools[i] has slices with room for 1<<i bytes. Larger ones are left to the collector.
var pools [23]sync.Pool

// resize returns that many bytes, of no particular content.
func (b *buffer) resize(sizeBytes int) []byte {
	// One that is far too large is not kept, since the budget no longer counts it.
	if b.bytes != nil && sizeBytes <= cap(*b.bytes) && cap(*b.bytes) <= max(2*sizeBytes, readBytes) {
		return (*b.bytes)[:sizeBytes]
	}
	b.release()

	class := bits.Len(uint(max(sizeBytes, 1) - 1))
	if class >= len(pools) {
		// With a little room to spare, it also serves the next page, which is about as large.
		b.bytes = new(make([]byte, sizeBytes+sizeBytes/8))
	} else if pooled, ok := pools[class].Get().(*[]byte); ok {
		b.bytes = pooled
	} else {
		b.bytes = new(make([]byte, 1<<class))
	}
	return (*b.bytes)[:sizeBytes]
}

func (b *buffer) release() {
	if b.bytes == nil {
		return
	}
	class := bits.Len(uint(cap(*b.bytes) - 1))
	if class < len(pools) {
		pools[class].Put(b.bytes)
	}
	b.bytes = nil
}
