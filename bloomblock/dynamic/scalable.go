package dynamic

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skipstone/skipstone/internal/filter"
)

const (
	// Layer i may reach rate × (1−tightening) × tighteningⁱ. However many
	// layers there are, these sum to less than the rate.
	tightening = 0.875
	// maxLayers of doubling size are more than any memory holds.
	maxLayers        = 64
	layerHeaderBytes = 2 * wordBytes
)

// Scalable is a Bloom filter that grows. When its newest layer is full it adds
// one of twice the size and a lower rate, so that the rate of all together
// stays under the target at any size. A probe visits every layer. A repeated
// key takes no more room.
type Scalable struct {
	layers atomic.Pointer[[]bitset] // oldest first; replaced, never changed
	rate   float64
	salt   uint64

	_    [64]byte   // keeps the writers' fields off the probes' cache line
	mu   sync.Mutex // held by writers
	keys uint64
	// room is how many more bits the newest layer may set within its rate.
	// Counting bits and not keys makes the target a bound, not an average.
	room int64
}

// NewScalable returns an empty filter with one layer.
func NewScalable(opts Options) (*Scalable, error) {
	rate, err := opts.rate()
	if err != nil {
		return nil, err
	}
	s := &Scalable{rate: rate, salt: opts.Salt}
	table, err := newWords(wordsFor(cellsFor(opts.Capacity, s.layerRate(0))))
	if err != nil {
		return nil, err
	}
	s.publish([]bitset{{words: table, hashes: hashesFor(s.layerRate(0))}})
	return s, nil
}

// OpenScalable loads a saved filter. It keeps no reference to block.
func OpenScalable(block []byte) (*Scalable, error) { return open(block, KindScalable, decodeScalable) }

func decodeScalable(header filter.Header, body []byte) (*Scalable, error) {
	if header.Param == 0 || header.Param > maxLayers || len(body) < wordBytes {
		return nil, damaged("%d layers in %d bytes", header.Param, len(body))
	}
	s := &Scalable{rate: math.Float64frombits(binary.LittleEndian.Uint64(body)), salt: header.Salt, keys: header.Keys}
	if !validRate(s.rate) {
		return nil, damaged("a rate of %v", s.rate)
	}
	body = body[wordBytes:]
	layers := make([]bitset, header.Param)
	for i := range layers {
		if len(body) < layerHeaderBytes {
			return nil, damaged("only %d of its %d layers", i, len(layers))
		}
		hashes := binary.LittleEndian.Uint64(body)
		count := binary.LittleEndian.Uint64(body[wordBytes:])
		body = body[layerHeaderBytes:]
		if count > uint64(len(body)/wordBytes) {
			return nil, damaged("a layer of %d words in %d bytes", count, len(body))
		}
		table, err := decodeCells(body[:count*wordBytes], hashes, 1)
		if err != nil {
			return nil, err
		}
		layers[i] = bitset{words: table, hashes: int(hashes)}
		body = body[count*wordBytes:]
	}
	if len(body) != 0 {
		return nil, damaged("%d bytes after its last layer", len(body))
	}
	s.publish(layers)
	return s, nil
}

func (s *Scalable) layerRate(layer int) float64 {
	return s.rate * (1 - tightening) * math.Pow(tightening, float64(layer))
}

// word gives each layer a salt of its own, so that their errors are independent.
func (s *Scalable) word(hash uint64, layer int) uint64 {
	return filter.Remix(hash, s.salt+uint64(layer))
}

// publish gives probes a new list of layers, and works out the room in the newest.
func (s *Scalable) publish(layers []bitset) {
	last := len(layers) - 1
	newest := layers[last]
	fill := math.Pow(s.layerRate(last), 1/float64(newest.hashes))
	s.room = int64(fill*float64(newest.words.bits())) - int64(newest.ones())
	s.layers.Store(&layers)
}

// grow adds a layer. Where the platform can address no more, the newest layer
// goes on filling: the rate gives way, never a key.
func (s *Scalable) grow(layers []bitset) []bitset {
	if len(layers) == maxLayers {
		return layers
	}
	table, err := newWords(2 * uint64(len(layers[len(layers)-1].words)))
	if err != nil {
		return layers
	}
	layers = append(slices.Clip(layers), bitset{words: table, hashes: hashesFor(s.layerRate(len(layers)))})
	s.publish(layers)
	return layers
}

// Add puts a key in the filter.
func (s *Scalable) Add(key []byte) {
	hash := filter.Hash(key)
	passes := s.mayContain(hash) // and then always will
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys++
	if passes {
		return
	}
	layers := *s.layers.Load()
	if s.room < int64(layers[len(layers)-1].hashes) {
		layers = s.grow(layers)
	}
	newest := len(layers) - 1
	s.room -= layers[newest].add(s.word(hash, newest))
}

// MayContain is false only if the key has not been added.
func (s *Scalable) MayContain(key []byte) bool { return s.mayContain(filter.Hash(key)) }

func (s *Scalable) mayContain(hash uint64) bool {
	// Most keys are in the newest layers.
	for i, layer := range slices.Backward(*s.layers.Load()) {
		if layer.mayContain(s.word(hash, i)) {
			return true
		}
	}
	return false
}

// snapshot returns the number of keys, and layers that hold them all.
func (s *Scalable) snapshot() (keys uint64, layers []bitset) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys, *s.layers.Load()
}

// Info describes the filter as it is now.
func (s *Scalable) Info() Info {
	keys, layers := s.snapshot()
	info := Info{Kind: KindScalable, Keys: keys, Bytes: frameBytes + layersBytes(layers), Salt: s.salt, Layers: len(layers)}
	var allOnes uint64
	for _, layer := range layers {
		ones := layer.ones()
		allOnes += ones
		info.Bits += layer.words.bits()
		info.Hashes = layer.hashes
		info.Rate += (1 - info.Rate) * layer.rate(ones)
	}
	info.Occupancy = float64(allOnes) / float64(info.Bits)
	info.Rate = withCollisions(info.Rate, keys)
	return info
}

// layersBytes returns the size of a saved block's body.
func layersBytes(layers []bitset) uint64 {
	size := uint64(wordBytes)
	for _, layer := range layers {
		size += layerHeaderBytes + layer.words.bytes()
	}
	return size
}

// AppendBinary appends a block for [OpenScalable] that holds every key added
// before the call. Writers carry on meanwhile. The error is always nil.
func (s *Scalable) AppendBinary(dst []byte) ([]byte, error) {
	keys, layers := s.snapshot()
	header := headerOf(KindScalable, len(layers), s.salt, keys)
	return appendBlock(dst, header, layersBytes(layers), func(dst []byte) []byte {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(s.rate))
		for _, layer := range layers {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(layer.hashes))
			dst = binary.LittleEndian.AppendUint64(dst, uint64(len(layer.words)))
			dst = layer.words.appendTo(dst)
		}
		return dst
	}), nil
}

// MarshalBinary returns the filter as a new block for [OpenScalable]. The error is always nil.
func (s *Scalable) MarshalBinary() ([]byte, error) { return s.AppendBinary(nil) }
