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

func appendEnvelopeHeader(dst []byte, id [16]byte, rule filter.PrefixRule) []byte {
	return append(filter.AppendRule(append(append(dst, envelopeMagic...), Version), rule), id[:]...)
}

// SealFilter appends the envelope of a filter block.
func SealFilter(dst []byte, id [16]byte, rule filter.PrefixRule, block []byte) []byte {
	return wire.Seal(append(appendEnvelopeHeader(dst, id, rule), block...), len(dst))
}

// Digest tells a filter envelope from a segment's other ones, wherever it is kept.
func Digest(envelope []byte) uint64 { return xxhash.Sum64(envelope) }

// Filter is a segment's filter, and the prefix rule that it was built under.
type Filter struct {
	*filter.Filter
	Rule filter.PrefixRule
}

// OpenFilter checks that an envelope and its block are intact and belong to the
// segment id. It keeps no reference to the envelope. Errors have no place.
func OpenFilter(envelope []byte, id [16]byte) (Filter, error) {
	block, rule, err := openEnvelope(envelope, id)
	if err != nil {
		return Filter{}, err
	}
	f, err := filter.Open(block)
	return Filter{f, rule}, err
}

// Info describes the filter. The zero Filter has a Rate of 1.
func (f Filter) Info() bloomblock.Info { return f.Filter.Info() }

// FilterBlock returns the block in an envelope that OpenFilter accepts.
func FilterBlock(envelope []byte) []byte {
	return envelope[envelopeHeaderBytes : len(envelope)-wire.ChecksumBytes]
}

func openEnvelope(envelope []byte, id [16]byte) (block []byte, rule filter.PrefixRule, err error) {
	body, ok := wire.Unseal(envelope)
	switch {
	case len(envelope) == 0:
		return nil, rule, fault.Damaged("", 0, "the filter is missing")
	case !ok || len(body) < envelopeRuleAt || !bytes.HasPrefix(body, []byte(envelopeMagic)):
		return nil, rule, fault.Damaged("", 0, "the filter fails its checksum")
	}
	switch version := body[len(envelopeMagic)]; {
	case version > Version:
		return nil, rule, fault.Newer("", 0, "filter envelope", uint64(version), Version)
	case version != Version || len(body) < envelopeHeaderBytes:
		return nil, rule, fault.Damaged("", 0, "the filter's envelope is malformed")
	}
	if owner := [16]byte(body[envelopeIDAt:]); owner != id {
		return nil, rule, fault.Damaged("", 0, "the filter belongs to segment %x, not to %x", owner, id)
	}
	if rule, err = filter.DecodeRule([filter.RuleBytes]byte(body[envelopeRuleAt:])); err != nil {
		return nil, rule, err
	}
	return body[envelopeHeaderBytes:], rule, nil
}

// FilterBuilder builds a segment's filter from its keys and their prefixes.
type FilterBuilder struct {
	builder    *bloomblock.Builder
	rule       filter.PrefixRule
	lastPrefix uint64
	anyPrefix  bool
}

// NewFilterBuilder refuses bad options and a bad rule.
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

// AddHashed is Add for a caller that has the key's hash.
func (b *FilterBuilder) AddHashed(key []byte, hash uint64) {
	b.builder.AddHash(hash)
	if !b.rule.HasPrefixes() {
		return
	}
	if prefix, ok := b.rule.KeyHash(key); ok && (!b.anyPrefix || prefix != b.lastPrefix) {
		b.builder.AddHash(prefix)
		b.lastPrefix, b.anyPrefix = prefix, true
	}
}

// Finish returns the envelope for the segment id, and resets the builder.
func (b *FilterBuilder) Finish(id [16]byte) ([]byte, error) {
	b.anyPrefix = false
	envelope, err := b.builder.Finish(appendEnvelopeHeader(nil, id, b.rule))
	if err != nil {
		return nil, err
	}
	return wire.Seal(envelope, 0), nil
}
