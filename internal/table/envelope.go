package table

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

// An envelope ties a filter block to its segment and its prefix rule:
//
//	magic | version | rule | segment ID | block | checksum
const (
	envelopeMagic       = "SKEN"
	envelopeRuleAt      = len(envelopeMagic) + 1
	envelopeIDAt        = envelopeRuleAt + filter.RuleBytes
	envelopeHeaderBytes = envelopeIDAt + 16

	// EnvelopeBytes is what an envelope adds to its block.
	EnvelopeBytes = envelopeHeaderBytes + wire.ChecksumBytes
)

func appendEnvelopeHeader(dst []byte, id ID, rule filter.PrefixRule) []byte {
	dst = append(dst, envelopeMagic...)
	dst = append(dst, Version)
	dst = filter.AppendRule(dst, rule)
	return append(dst, id[:]...)
}

// SealFilter appends the envelope of a filter block.
func SealFilter(dst []byte, id ID, rule filter.PrefixRule, block []byte) []byte {
	start := len(dst)
	dst = appendEnvelopeHeader(dst, id, rule)
	dst = append(dst, block...)
	return wire.Seal(dst, start)
}

// Digest returns a hash that tells a filter envelope from the segment's other ones.
func Digest(envelope []byte) uint64 { return xxhash.Sum64(envelope) }

// Filter is a segment's filter, and the prefix rule that it was built under.
type Filter struct {
	*filter.Filter
	Rule filter.PrefixRule
}

// OpenFilter checks that an envelope and its block are intact and belong to the
// segment id. It keeps no reference to the envelope. Errors have no place.
func OpenFilter(envelope []byte, id ID) (Filter, error) {
	block, rule, err := openEnvelope(envelope, id)
	if err != nil {
		return Filter{}, err
	}
	f, err := filter.Open(block)
	if err != nil {
		return Filter{}, err
	}
	return Filter{Filter: f, Rule: rule}, nil
}

// FilterBlock returns the block in an envelope that OpenFilter accepts.
func FilterBlock(envelope []byte) []byte {
	return envelope[envelopeHeaderBytes : len(envelope)-wire.ChecksumBytes]
}

func openEnvelope(envelope []byte, id ID) (block []byte, rule filter.PrefixRule, err error) {
	if len(envelope) == 0 {
		return nil, rule, fault.Damaged("", 0, "the filter is missing")
	}
	body, intact := wire.Unseal(envelope)
	if !intact || len(body) < envelopeRuleAt || !bytes.HasPrefix(body, []byte(envelopeMagic)) {
		return nil, rule, fault.Damaged("", 0, "the filter fails its checksum")
	}

	version := body[len(envelopeMagic)]
	if version > Version {
		return nil, rule, fault.Newer("", 0, "filter envelope", uint64(version), Version)
	}
	if version != Version || len(body) < envelopeHeaderBytes {
		return nil, rule, fault.Damaged("", 0, "the filter's envelope is malformed")
	}
	if owner := ID(body[envelopeIDAt:]); owner != id {
		return nil, rule, fault.Damaged("", 0, "the filter belongs to segment %s, not to %s", owner, id)
	}

	rule, err = filter.DecodeRule([filter.RuleBytes]byte(body[envelopeRuleAt:]))
	if err != nil {
		return nil, rule, err
	}
	return body[envelopeHeaderBytes:], rule, nil
}

// FilterBuilder builds a segment's filter from its keys and their prefixes.
type FilterBuilder struct {
	builder    *bloomblock.Builder
	rule       filter.PrefixRule
	lastPrefix uint64 // the hash of the last prefix added, if anyPrefix
	anyPrefix  bool
}

// NewFilterBuilder returns an empty builder, or an ErrInvalid for bad options or a bad rule.
func NewFilterBuilder(opts bloomblock.Options, rule filter.PrefixRule) (*FilterBuilder, error) {
	if err := rule.Validate(); err != nil {
		return nil, err
	}
	builder, err := bloomblock.NewBuilder(opts)
	if err != nil {
		return nil, err
	}
	return &FilterBuilder{builder: builder, rule: rule}, nil
}

// Add takes every key of the segment, tombstones included. In key order, a
// prefix that many keys share is counted once.
func (b *FilterBuilder) Add(key []byte) { b.AddHashed(key, filter.Hash(key)) }

// AddHashed adds a key whose filter.Hash the caller already has.
func (b *FilterBuilder) AddHashed(key []byte, hash uint64) {
	b.builder.AddHash(hash)
	if !b.rule.HasPrefixes() {
		return
	}
	prefix, hasPrefix := b.rule.KeyHash(key)
	repeated := b.anyPrefix && prefix == b.lastPrefix
	if hasPrefix && !repeated {
		b.builder.AddHash(prefix)
		b.lastPrefix, b.anyPrefix = prefix, true
	}
}

// Finish returns the envelope for the segment id, and resets the builder.
func (b *FilterBuilder) Finish(id ID) ([]byte, error) {
	b.anyPrefix = false
	envelope, err := b.builder.Finish(appendEnvelopeHeader(nil, id, b.rule))
	if err != nil {
		return nil, err
	}
	return wire.Seal(envelope, 0), nil
}
