package dynamic

import (
	"bytes"
	"errors"
	"io"
	"math"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

func TestAStreamedBloomIsTheSameBlockAndIsNeverHeldTwice(t *testing.T) {
	b := must(NewBloom(Options{Capacity: 1_000_000, Salt: 3}))
	fill(t, b, 10_000)
	block := must(b.MarshalBinary())
	size := int64(len(block))

	var streamed bytes.Buffer
	if written := must(b.WriteTo(&streamed)); written != size || !bytes.Equal(streamed.Bytes(), block) {
		t.Fatalf("wrote %d bytes that are not the block of %d", written, size)
	}
	if allocated := testenv.AllocatedBytes(func() { must(b.WriteTo(io.Discard)) }); allocated > uint64(size)/10 {
		t.Errorf("writing %d bytes allocated %d", size, allocated)
	}

	var loaded *Bloom
	allocated := testenv.AllocatedBytes(func() { loaded = must(ReadBloom(&streamed, size)) })
	if allocated > uint64(size)*11/10 {
		t.Errorf("reading %d bytes allocated %d", size, allocated)
	}
	checkHolds(t, loaded, 0, 10_000)
	checkSame := watchBytes(t, b)
	checkSame(loaded)
}

func TestReadBloomRefusesWhatIsNotAWholeBloom(t *testing.T) {
	block := must(must(NewBloom(Options{Capacity: 100})).MarshalBinary())
	size := int64(len(block))
	for _, wrong := range []int64{-1, 0, size - 1, math.MaxInt64} {
		if _, err := ReadBloom(bytes.NewReader(block), wrong); !errors.Is(err, ErrDamaged) {
			t.Errorf("a size of %d: got %v, want ErrDamaged", wrong, err)
		}
	}
	if _, err := ReadBloom(bytes.NewReader(block[:size-1]), size); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a short reader: got %v", err)
	}
}

func TestSampledInfoIsCloseToInfo(t *testing.T) {
	const keys = 1_000_000
	b := must(NewBloom(Options{Capacity: keys}))
	for hash := range uint64(keys) {
		b.AddHash(hash)
	}
	exact := b.Info()
	sampled := b.SampledInfo()
	if math.Abs(sampled.Rate/exact.Rate-1) > 0.05 || math.Abs(sampled.Occupancy/exact.Occupancy-1) > 0.01 {
		t.Errorf("sampled %+v, exact %+v", sampled, exact)
	}
	sampled.Rate, sampled.Occupancy = exact.Rate, exact.Occupancy
	if sampled != exact {
		t.Errorf("sampled %+v, exact %+v", sampled, exact)
	}
}
