package dynamic

import (
	"encoding/binary"
	"math"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/filter"
)

const (
	// designLoad is the occupancy at capacity. Additions fail near 0.97.
	designLoad = 0.95
	// Shorter fingerprints give a key too few choices of second bucket to
	// reach that load in a large table. The longest meets the lowest rate.
	minFingerprintBits = 8
	maxFingerprintBits = 43
	// maxSearch bounds the buckets visited to make room for one key.
	maxSearch = 2048
	// probeTries bounds a probe that writers keep overtaking.
	probeTries = 16
)

// Cuckoo keeps a short fingerprint of each key in one of two buckets of four
// slots. It supports removal in far less memory than [Counting], and in return
// refuses a key when it has no room.
type Cuckoo struct {
	table buckets
	salt  uint64

	_ [64]byte // keeps the writers' fields off the probes' cache line
	// clears counts emptied slots, by fingerprint. A probe reads two buckets
	// in turn, so a fingerprint that passes from the second to the first can
	// evade it. Writers copy, then count here, then clear; so a probe that sees
	// the same count before and after has missed nothing.
	clears [64]atomic.Uint64
	_      [64]byte

	mu     sync.Mutex // held by writers
	keys   uint64
	search []hop
}

// hop is a bucket in the search for an empty slot, reached by moving the
// fingerprint in slot, which is in the bucket of search[from].
type hop struct {
	bucket, slot uint64
	from         int
}

// ownBuckets is how many hops start the search: the new key's own buckets,
// which no move leads to.
const ownBuckets = 2

// NewCuckoo returns an empty filter.
func NewCuckoo(opts Options) (*Cuckoo, error) {
	rate, err := opts.rate()
	if err != nil {
		return nil, err
	}
	// Small tables fill less evenly, and get some spare slots.
	capacity := float64(opts.Capacity)
	slots := capacity/designLoad + 3*math.Sqrt(capacity) + 4*bucketSlots
	table := buckets{
		count: 2 * uint64(math.Ceil(slots/bucketSlots/2)),
		width: max(minFingerprintBits, uint64(math.Ceil(math.Log2(2*bucketSlots*designLoad/rate+1)))),
	}
	table.words, err = newWords(wordsFor(table.slots() * table.width))
	if err != nil {
		return nil, err
	}
	return &Cuckoo{table: table, salt: opts.Salt}, nil
}

// OpenCuckoo loads a saved filter. It keeps no reference to block.
func OpenCuckoo(block []byte) (*Cuckoo, error) { return open(block, KindCuckoo, decodeCuckoo) }

func decodeCuckoo(header filter.Header, body []byte) (*Cuckoo, error) {
	if header.Param < minFingerprintBits || header.Param > maxFingerprintBits || len(body) < wordBytes {
		return nil, damaged("%d-bit fingerprints in %d bytes", header.Param, len(body))
	}
	table := buckets{count: binary.LittleEndian.Uint64(body), width: uint64(header.Param)}
	body = body[wordBytes:]
	size := uint64(len(body))
	if table.count == 0 || table.count%2 != 0 || table.count > size || wordsFor(table.slots()*table.width)*wordBytes != size {
		return nil, damaged("%d buckets in %d bytes", table.count, size)
	}
	table.words = decodeWords(body)
	var full uint64
	for slot := range table.slots() {
		if table.get(slot) != 0 {
			full++
		}
	}
	if full != header.Keys {
		return nil, damaged("%d keys in %d slots", header.Keys, full)
	}
	return &Cuckoo{table: table, salt: header.Salt, keys: full}, nil
}

// locate returns a key's two buckets and its fingerprint.
func (c *Cuckoo) locate(key []byte) (first, second, fingerprint uint64) {
	first, fingerprint = c.table.locate(filter.Remix(filter.Hash(key), c.salt))
	return first, c.table.other(first, fingerprint), fingerprint
}

func (c *Cuckoo) clearsOf(fingerprint uint64) *atomic.Uint64 {
	return &c.clears[fingerprint%uint64(len(c.clears))]
}

// clear empties a slot, having told the probes for its fingerprint.
func (c *Cuckoo) clear(slot, fingerprint uint64) {
	c.clearsOf(fingerprint).Add(1)
	c.table.set(slot, 0)
}

// Add puts a key in the filter. A key added twice takes two slots, and must be
// removed twice; at most eight copies fit.
//
// If there is no room the error is [ErrFull], and nothing changes: every
// earlier key is still there, and this one is not. The filter must then not
// answer for a set that takes the key.
func (c *Cuckoo) Add(key []byte) error {
	first, second, fingerprint := c.locate(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	slot, ok := c.makeRoom(first, second)
	if !ok {
		return ErrFull
	}
	c.table.set(slot, fingerprint)
	c.keys++
	return nil
}

// makeRoom returns an empty slot in one of two buckets. It finds a whole chain
// of moves before it makes any, so a failure changes nothing. The search is
// breadth first, and a shortest chain visits no bucket twice.
func (c *Cuckoo) makeRoom(first, second uint64) (slot uint64, ok bool) {
	c.search = append(c.search[:0], hop{bucket: first}, hop{bucket: second})
	for i := 0; i < len(c.search); i++ {
		bucket := c.search[i].bucket
		if empty, ok := c.table.find(bucket, 0); ok {
			return c.shift(i, empty), true
		}
		for slot := bucket * bucketSlots; slot < (bucket+1)*bucketSlots && len(c.search) < maxSearch; slot++ {
			destination := c.table.other(bucket, c.table.get(slot))
			c.search = append(c.search, hop{bucket: destination, slot: slot, from: i})
		}
	}
	return 0, false
}

// shift makes a chain's moves from its far end, so that no fingerprint is ever
// out of the table, and returns the slot freed at its near end.
func (c *Cuckoo) shift(lastHop int, empty uint64) uint64 {
	for i := lastHop; i >= ownBuckets; i = c.search[i].from {
		slot := c.search[i].slot
		fingerprint := c.table.get(slot)
		c.table.set(empty, fingerprint)
		c.clear(slot, fingerprint)
		empty = slot
	}
	return empty
}

// Remove undoes one Add. If the filter rules the key out, the error is
// [ErrAbsent] and nothing changes. Removing a key that was never added, or was
// refused, can hide another: see the package overview.
func (c *Cuckoo) Remove(key []byte) error {
	first, second, fingerprint := c.locate(key)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, bucket := range [...]uint64{first, second} {
		if slot, ok := c.table.find(bucket, fingerprint); ok {
			c.clear(slot, fingerprint)
			c.keys--
			return nil
		}
	}
	return ErrAbsent
}

// MayContain is false only if the filter does not hold the key.
func (c *Cuckoo) MayContain(key []byte) bool {
	first, second, fingerprint := c.locate(key)
	clears := c.clearsOf(fingerprint)
	for range probeTries {
		before := clears.Load()
		if c.table.holds(first, fingerprint) || c.table.holds(second, fingerprint) {
			return true
		}
		if clears.Load() == before {
			return false
		}
	}
	return true
}

// Info describes the filter as it is now.
func (c *Cuckoo) Info() Info {
	c.mu.Lock()
	keys := c.keys
	c.mu.Unlock()

	// An absent key passes if it has both the buckets and the fingerprint of a present one.
	identities := float64(c.table.count/2) * float64(c.table.fingerprints())
	return Info{
		Kind:            KindCuckoo,
		Keys:            keys,
		Bits:            c.table.words.bits(),
		Bytes:           frameBytes + c.bodyBytes(),
		Hashes:          2,
		Occupancy:       float64(keys) / float64(c.table.slots()),
		Rate:            withCollisions(-math.Expm1(-float64(keys)/identities), keys),
		Salt:            c.salt,
		FingerprintBits: int(c.table.width),
	}
}

func (c *Cuckoo) bodyBytes() uint64 { return wordBytes + c.table.words.bytes() }

// AppendBinary appends a block for [OpenCuckoo]. Writers wait meanwhile, so
// the copy is of one moment. The error is always nil.
func (c *Cuckoo) AppendBinary(dst []byte) ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	header := headerOf(KindCuckoo, int(c.table.width), c.salt, c.keys)
	return appendBlock(dst, header, c.bodyBytes(), func(dst []byte) []byte {
		return c.table.words.appendTo(binary.LittleEndian.AppendUint64(dst, c.table.count))
	}), nil
}

// MarshalBinary returns the filter as a new block for [OpenCuckoo]. The error is always nil.
func (c *Cuckoo) MarshalBinary() ([]byte, error) { return c.AppendBinary(nil) }
