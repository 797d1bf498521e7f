package filter

import (
	"github.com/skipstone/skipstone/internal/enum"
	"github.com/skipstone/skipstone/internal/fault"
)

// Kind is a filter's data structure, by the number that its block stores. Zero
// is "not set". Kinds from 16 up belong to the dynamic filters.
type Kind uint8

// The kinds that this package builds and probes.
const (
	Bloom Kind = 1 + iota
	Blocked
	Ribbon
)

var kindNames = enum.Names[Kind]{
	What:    "filter kind",
	ByValue: []string{Bloom: "bloom", Blocked: "blocked", Ribbon: "ribbon"},
}

// String returns "bloom", "blocked" or "ribbon", and "" for the zero Kind.
func (k Kind) String() string { return kindNames.String(k) }

// MarshalText returns the kind's name, or an ErrInvalid for an unknown kind.
func (k Kind) MarshalText() ([]byte, error) { return kindNames.Marshal(k) }

// UnmarshalText sets the kind from its name, or returns an ErrInvalid.
func (k *Kind) UnmarshalText(text []byte) error { return kindNames.Unmarshal(k, text) }

// Limits on what may be asked for.
const (
	MinRate = 1e-12
	// At MinBlockedRate a blocked filter is nearly twice a classic one's size.
	MinBlockedRate = 1e-6
	MinBitsPerKey  = 1
	MaxBitsPerKey  = 64
	// MaxKeys leaves room for a full segment's keys and their prefixes.
	MaxKeys = 1 << 36

	// DefaultRate applies when neither a rate nor bits are given.
	DefaultRate = 0.001
	// maxParam bits, of a Bloom filter or of a fingerprint, reach MinRate.
	maxParam = 40
)

// Options describe a filter. The zero value is a Bloom filter at 0.1%. Users
// know the type as bloomblock.Options, whose comment must list every field.
type Options struct {
	// Kind is the data structure. Zero means Bloom.
	Kind Kind
	// FalsePositiveRate is the fraction of absent keys that may pass: at least
	// 1e-12 and below 1.
	FalsePositiveRate float64
	// BitsPerKey, from 1 to 64, sets the size in place of a rate.
	BitsPerKey float64
	// Salt chooses which absent keys pass. It is stored in the block.
	Salt uint64
	// MaxBytes, if not zero, caps the size of the block. The rate gives way to it.
	MaxBytes uint64
}

// Validate returns an ErrInvalid if the options cannot be used. Options that it
// accepts suit any number of keys.
func (o Options) Validate() error {
	o = o.withDefaults()
	d := designOf(o.Kind)
	if d == nil {
		return fault.Invalid("unknown filter kind %d", o.Kind)
	}
	if o.FalsePositiveRate != 0 && o.BitsPerKey != 0 {
		return fault.Invalid("give a false-positive rate or bits per key, not both")
	}
	if smallest := FrameBytes + d.minBody(); o.MaxBytes != 0 && o.MaxBytes < smallest {
		return fault.Invalid("a cap of %d bytes is below the smallest filter of this kind, %d bytes", o.MaxBytes, smallest)
	}
	if o.BitsPerKey != 0 {
		return checkBitsPerKey(o.BitsPerKey)
	}
	if o.Kind == Blocked && o.FalsePositiveRate > 0 && o.FalsePositiveRate < MinBlockedRate {
		return fault.Invalid("a blocked filter wastes memory below a false-positive rate of %g: use bloom or ribbon for %g",
			MinBlockedRate, o.FalsePositiveRate)
	}
	return checkRate(o.FalsePositiveRate)
}

func (o Options) withDefaults() Options {
	if o.Kind == 0 {
		o.Kind = Bloom
	}
	if o.FalsePositiveRate == 0 && o.BitsPerKey == 0 {
		o.FalsePositiveRate = DefaultRate
	}
	return o
}

// maxBody is the most bytes that MaxBytes leaves for the body.
func (o Options) maxBody() uint64 {
	const unlimited = 1 << 56 // leaves room to count in bits
	if o.MaxBytes == 0 {
		return unlimited
	}
	return min(o.MaxBytes-FrameBytes, unlimited)
}

// bodyRate is the rate that the body must reach for the filter to reach the one
// asked for. Where hash collisions alone exceed half of that, more bits are futile.
func (o Options) bodyRate(keys uint64) float64 {
	return max(o.FalsePositiveRate-collisionRate(keys), o.FalsePositiveRate/2)
}

func checkBitsPerKey(bitsPerKey float64) error {
	if bitsPerKey >= MinBitsPerKey && bitsPerKey <= MaxBitsPerKey { // NaN fails both
		return nil
	}
	return fault.Invalid("bits per key must be from %d to %d, not %g", MinBitsPerKey, MaxBitsPerKey, bitsPerKey)
}

func checkRate(rate float64) error {
	if rate >= MinRate && rate < 1 { // NaN fails both
		return nil
	}
	return fault.Invalid("the false-positive rate must be at least %g and below 1, not %g", MinRate, rate)
}

func checkKeys(keys uint64) error {
	if keys > MaxKeys {
		return fault.Invalid("%d keys are more than the %d that one filter can hold", keys, uint64(MaxKeys))
	}
	return nil
}
