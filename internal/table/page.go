package table

import (
	"bytes"
	"context"
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/wire"
)

// Page maps a key to the one block that may hold it, among a run of blocks. A
// small index is one page. It is immutable.
//
// Each block has a separator: a key above all those of earlier blocks and no
// greater than its own first. With a thousand indexes open, each step of a
// binary search over separators is a cache miss. So the search runs over their
// abbreviations, and starts from a table indexed by an abbreviation's top
// bits. Evenly spread keys take two misses, which Prefetch overlaps, and others fall
// back on the search.
type Page struct {
	prefix        []byte   // common to every separator; abbreviations start after it
	low, high     uint64   // abbreviations of the first separator and of largest
	shift         uint     // (abbreviation − low) >> shift is a bucket
	slope         uint64   // (abbreviation − low) × slope / 2⁶⁴ is a block, if they are evenly spread
	buckets       []uint32 // for each bucket, how many separators are in earlier ones
	abbreviations []uint64

	offsets []int64 // of each block, and of the end of the last
	id      ID
	name    string

	separators    []byte // without the prefix
	separatorEnds []uint32
	largest       []byte // without the prefix
	// openEnded marks one page of several. The top level bounds its keys, so
	// largest is only its last separator.
	openEnded bool
}

// readBounds reads the prefix of all the segment's keys, and the rest of the largest.
func (p *Page) readBounds(fields *wire.Decoder) {
	p.prefix = bytes.Clone(fields.Field(MaxKeyBytes))
	p.largest = bytes.Clone(fields.Field(MaxKeyBytes))
}

// parse reads all the rest of fields as the entries of count blocks, which begin
// at offset start and have at least minBytes each. It reports whether they are sound.
// The prefix must be set, and largest too unless the page is open-ended.
func (p *Page) parse(fields *wire.Decoder, count int, start int64, minBytes uint64) bool {
	if count > len(fields.Rest())/minEntryBytes {
		return false
	}
	p.offsets = make([]int64, count+1)
	p.abbreviations = make([]uint64, count)
	p.separatorEnds = make([]uint32, count)
	p.separators = make([]byte, 0, len(fields.Rest())-minEntryBytes*count)
	p.offsets[0] = start

	var previous []byte
	for i := range count {
		stored, separator := readEntry(fields)
		if stored < minBytes {
			return false
		}
		abbreviation := wire.Abbreviate(separator)
		ascends := i == 0 || abbreviation > p.abbreviations[i-1] || bytes.Compare(separator, previous) > 0
		if !ascends {
			return false
		}
		p.offsets[i+1] = p.offsets[i] + int64(stored)
		p.abbreviations[i] = abbreviation
		p.separators = append(p.separators, separator...)
		p.separatorEnds[i] = uint32(len(p.separators))
		previous = separator
	}

	if p.openEnded {
		p.largest = p.separators[len(p.separators)-len(previous):]
	}
	if !fields.OK() || len(fields.Rest()) > 0 || bytes.Compare(previous, p.largest) > 0 {
		return false
	}
	if count > 0 {
		p.fillBuckets()
	}
	return true
}

// An entry is a length in the file and a separator, at every level.
const minEntryBytes = 2

func appendEntry(dst []byte, storedBytes int, separator []byte) []byte {
	dst = wire.AppendCount(dst, storedBytes)
	return wire.AppendField(dst, separator)
}

func readEntry(fields *wire.Decoder) (storedBytes uint64, separator []byte) {
	storedBytes = fields.Uint(maxStoredBytes)
	separator = fields.Field(MaxKeyBytes)
	return storedBytes, separator
}

// fillBuckets makes about one bucket for every two to eight blocks.
func (p *Page) fillBuckets() {
	p.low = p.abbreviations[0]
	p.high = wire.Abbreviate(p.largest)
	bucketBits := max(1, bits.Len(uint(len(p.abbreviations)))-2)
	p.shift = uint(max(0, bits.Len64(p.high-p.low)-bucketBits))
	if blocks := uint64(len(p.abbreviations)); blocks < p.high-p.low {
		p.slope, _ = bits.Div64(blocks, 0, p.high-p.low)
	}

	// Count each bucket's separators in the place after its own, and then sum the counts.
	p.buckets = make([]uint32, p.bucketOf(p.high)+2)
	for _, abbreviation := range p.abbreviations {
		p.buckets[p.bucketOf(abbreviation)+1]++
	}
	for i := 1; i < len(p.buckets); i++ {
		p.buckets[i] += p.buckets[i-1]
	}
}

func (p *Page) bucketOf(abbreviation uint64) uint64 { return (abbreviation - p.low) >> p.shift }

// separator returns a block's separator without the prefix.
func (p *Page) separator(block int) []byte {
	if block == 0 {
		return p.separators[:p.separatorEnds[0]]
	}
	return p.separators[p.separatorEnds[block-1]:p.separatorEnds[block]]
}

// Find returns the block that may hold key. It reports false if key is outside the
// segment's range or below the page's.
func (p *Page) Find(key []byte) (block int, ok bool) {
	last := p.Blocks() - 1
	if last < 0 {
		return 0, false
	}
	if !bytes.HasPrefix(key, p.prefix) {
		return last, p.openEnded && bytes.Compare(key, p.prefix) > 0
	}

	key = key[len(p.prefix):]
	target := wire.Abbreviate(key)
	if target < p.low {
		return 0, false
	}
	if target > p.high || (target == p.high && bytes.Compare(key, p.largest) > 0) {
		return last, p.openEnded
	}

	// Search the key's bucket for the first separator above it.
	bucket := p.bucketOf(target)
	low, high := int(p.buckets[bucket]), int(p.buckets[bucket+1])
	for low < high {
		middle := int(uint(low+high) / 2)
		abbreviation := p.abbreviations[middle]
		if abbreviation < target || (abbreviation == target && bytes.Compare(p.separator(middle), key) <= 0) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return max(low-1, 0), low > 0
}

// Prefetch starts to fetch what Find and ReadBlock will need for key, if the keys are
// evenly spread. It returns the block that key would then be in. The page must have a block.
func (p *Page) Prefetch(key []byte) (block int) {
	target := wire.Abbreviate(key[min(len(key), len(p.prefix)):])
	target = min(max(target, p.low), p.high)
	guess, _ := bits.Mul64(target-p.low, p.slope)
	block = int(min(guess, uint64(p.Blocks()-1)))

	// Go has no prefetch instruction, but loads that nothing waits for do nearly as well.
	runtime.KeepAlive(uint64(p.buckets[p.bucketOf(target)]) + p.abbreviations[block] + uint64(p.offsets[block]))
	return block
}

// Blocks returns the number of data blocks.
func (p *Page) Blocks() int { return len(p.abbreviations) }

// Offset returns where a block starts in the file.
func (p *Page) Offset(block int) int64 { return p.offsets[block] }

// StoredBytes returns a block's length in the file.
func (p *Page) StoredBytes(block int) int { return int(p.offsets[block+1] - p.offsets[block]) }

// end returns where the last block ends in the file.
func (p *Page) end() int64 { return p.offsets[len(p.offsets)-1] }

// Separator returns a copy of a block's separator. A segment's first
// separator is its smallest key.
func (p *Page) Separator(block int) []byte {
	return append(bytes.Clone(p.prefix), p.separator(block)...)
}

// MemoryBytes returns what the page occupies.
func (p *Page) MemoryBytes() int {
	return int(unsafe.Sizeof(*p)) + cap(p.prefix) + len(p.largest) + cap(p.separators) +
		4*(len(p.buckets)+len(p.separatorEnds)) + 8*(len(p.abbreviations)+len(p.offsets))
}

// Place gives an error from Block.AppendGet the block's file and offset.
func (p *Page) Place(block int, err error) error {
	return fault.At(p.name, p.offsets[block], err)
}

// ReadBlock reads, checks and decompresses a block, in one read. The result is
// valid until buf is used again.
func (p *Page) ReadBlock(ctx context.Context, f wire.File, block int, buf *Buffer) (Block, error) {
	buf.stored = resize(buf.stored, p.StoredBytes(block))
	if err := wire.ReadAt(ctx, f, p.name, buf.stored, p.offsets[block]); err != nil {
		return nil, err
	}
	return p.decode(block, buf.stored, buf)
}

func (p *Page) decode(block int, stored []byte, buf *Buffer) (Block, error) {
	decoded, err := buf.decode(stored, p.id, p.offsets[block])
	if err != nil {
		return nil, p.Place(block, err)
	}
	return decoded, nil
}
