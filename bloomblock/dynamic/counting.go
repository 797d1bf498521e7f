package dynamic

import (
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/internal/filter"
)

const (
	cellBits     = 4
	cellsPerWord = wordBits / cellBits
	stuck        = 1<<cellBits - 1
)

// Counting is a Bloom filter with a 4-bit count in place of each bit, so that
// keys can be removed. A key contributes one to each of its cells. A cell that
// reaches 15 has lost count and stays there for good; see [Info.StuckCells].
// Past its capacity the rate rises, and no key is lost.
type Counting struct {
	cells  words
	hashes int
	salt   uint64

	_    [64]byte   // keeps the writers' fields off the probes' cache line
	mu   sync.Mutex // held by writers, so that a removal's check and its effect are one step
	keys uint64
}

// NewCounting returns an empty filter.
func NewCounting(opts Options) (*Counting, error) {
	rate, err := opts.rate()
	if err != nil {
		return nil, err
	}
	cells, err := newWords(wordsFor(cellsFor(opts.Capacity, rate) * cellBits))
	if err != nil {
		return nil, err
	}
	return &Counting{cells: cells, hashes: hashesFor(rate), salt: opts.Salt}, nil
}

// OpenCounting loads a saved filter. It keeps no reference to block.
func OpenCounting(block []byte) (*Counting, error) { return open(block, KindCounting, decodeCounting) }

func decodeCounting(header filter.Header, body []byte) (*Counting, error) {
	cells, err := decodeCells(body, uint64(header.Param), cellBits)
	if err != nil {
		return nil, err
	}
	return &Counting{cells: cells, hashes: int(header.Param), salt: header.Salt, keys: header.Keys}, nil
}

func (c *Counting) size() uint64 { return uint64(len(c.cells)) * cellsPerWord }

func (c *Counting) count(cell uint64) uint64 {
	return c.cells[cell/cellsPerWord].Load() >> (cell % cellsPerWord * cellBits) & stuck
}

// unit returns what adding one to a cell adds to its word.
func unit(cell uint64) uint64 { return 1 << (cell % cellsPerWord * cellBits) }

// distinctCells appends a key's cells, each once. Were a repeated cell counted
// twice, a removal could pass the check for zero and then borrow from the
// cell's neighbour.
func (c *Counting) distinctCells(dst []uint64, key []byte) []uint64 {
	x := filter.Remix(filter.Hash(key), c.salt)
	for range c.hashes {
		if cell := filter.Position(x, c.size()); !slices.Contains(dst, cell) {
			dst = append(dst, cell)
		}
		x = filter.Next(x)
	}
	return dst
}

// Add puts a key in the filter. A key added twice must be removed twice.
func (c *Counting) Add(key []byte) {
	cells := c.distinctCells(make([]uint64, 0, maxHashes), key)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cell := range cells {
		if c.count(cell) != stuck {
			c.cells[cell/cellsPerWord].Add(unit(cell))
		}
	}
	c.keys++
}

// Remove undoes one Add. If the filter rules the key out, or holds no keys,
// the error is [ErrAbsent] and nothing changes. Removing a key that was never
// added can hide others: see the package overview.
func (c *Counting) Remove(key []byte) error {
	cells := c.distinctCells(make([]uint64, 0, maxHashes), key)
	c.mu.Lock()
	defer c.mu.Unlock()

	if c.keys == 0 {
		return ErrAbsent
	}
	for _, cell := range cells {
		if c.count(cell) == 0 {
			return ErrAbsent
		}
	}

	for _, cell := range cells {
		if c.count(cell) != stuck {
			c.cells[cell/cellsPerWord].Add(-unit(cell))
		}
	}
	c.keys--
	return nil
}

// MayContain is false only if the filter does not hold the key.
func (c *Counting) MayContain(key []byte) bool {
	x := filter.Remix(filter.Hash(key), c.salt)
	var empty uint64 // has its top bit set once a cell is zero
	for i := range c.hashes {
		empty |= c.count(filter.Position(x, c.size())) - 1
		if i%probeGroup == probeGroup-1 && empty > stuck {
			return false
		}
		x = filter.Next(x)
	}
	return empty <= stuck
}

// Info describes the filter as it is now.
func (c *Counting) Info() Info {
	c.mu.Lock()
	info := Info{Kind: KindCounting, Keys: c.keys, Hashes: c.hashes, Salt: c.salt}
	c.mu.Unlock()

	const lowBitOfEachCell = 0x1111111111111111
	var used uint64
	for i := range c.cells {
		w := c.cells[i].Load()
		used += uint64(bits.OnesCount64((w | w>>1 | w>>2 | w>>3) & lowBitOfEachCell))
		info.StuckCells += uint64(bits.OnesCount64(w & (w >> 1) & (w >> 2) & (w >> 3) & lowBitOfEachCell))
	}

	info.Bits = c.cells.bits()
	info.Bytes = frameBytes + c.cells.bytes()
	info.Occupancy = float64(used) / float64(c.size())
	info.Rate = withCollisions(math.Pow(info.Occupancy, float64(c.hashes)), info.Keys)
	return info
}

// AppendBinary appends a block for [OpenCounting]. Writers wait meanwhile, so
// the copy is of one moment. The error is always nil.
func (c *Counting) AppendBinary(dst []byte) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := headerOf(KindCounting, c.hashes, c.salt, c.keys)
	return appendBlock(dst, header, c.cells.bytes(), c.cells.appendTo), nil
}

// MarshalBinary returns the filter as a new block for [OpenCounting]. The error is always nil.
func (c *Counting) MarshalBinary() ([]byte, error) { return c.AppendBinary(nil) }
