package table

import (
	"bytes"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// An envelope ties a filter block to its segment and its prefix rule:
//
//	magic | version | rule | segment ID | block | checksum
const (
	envelopeMagic       = "SKEN"
	envelopeRuleAt      = len(envelopeMagic) + 1
	envelopeIDAt        = envelopeRuleAt + RuleBytes
	envelopeHeaderBytes = envelopeIDAt + 16

	// EnvelopeBytes is what an envelope adds to its block.
	EnvelopeBytes = envelopeHeaderBytes + ChecksumBytes
)

func appendEnvelopeHeader(dst []byte, id [16]byte, rule PrefixRule) []byte {
	return append(AppendRule(append(append(dst, envelopeMagic...), Version), rule), id[:]...)
}

// SealFilter appends the envelope of a filter block.
func SealFilter(dst []byte, id [16]byte, rule PrefixRule, block []byte) []byte {
	return Seal(append(appendEnvelopeHeader(dst, id, rule), block...), len(dst))
}

// OpenFilter checks that an envelope is intact and belongs to the segment id.
// The block aliases it. Errors have no place.
func OpenFilter(envelope []byte, id [16]byte) (block []byte, rule PrefixRule, err error) {
	body, ok := Unseal(envelope)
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
	if rule, err = DecodeRule([RuleBytes]byte(body[envelopeRuleAt:])); err != nil {
		return nil, rule, err
	}
	return body[envelopeHeaderBytes:], rule, nil
}

// FilterBuilder builds a segment's filter from its keys and their prefixes.
type FilterBuilder struct {
	builder    *bloomblock.Builder
	rule       PrefixRule
	lastPrefix uint64
	anyPrefix  bool
}

// NewFilterBuilder refuses bad options and a bad rule.
func NewFilterBuilder(opts bloomblock.Options, rule PrefixRule) (*FilterBuilder, error) {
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
	if b.rule.kind <= None {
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
	return Seal(envelope, 0), nil
}
