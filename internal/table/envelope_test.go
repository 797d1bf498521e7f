package table

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
	"github.com/skipstone/skipstone/internal/wire"
)

func TestFilterBuilder(t *testing.T) {
	rule := filter.NewPrefixRule(filter.Delimiter, '/')
	b, err := NewFilterBuilder(bloomblock.Options{FalsePositiveRate: 1e-9}, rule)
	check(t, err)
	// The second round starts with the prefix that the first ends with.
	for _, tenants := range [][]string{{"a/", "b/"}, {"b/", "c/"}} {
		for _, tenant := range tenants {
			for i := range 50 {
				b.Add(fmt.Appendf(nil, "%s%02d", tenant, i))
			}
		}
		envelope, err := b.Finish(testID)
		check(t, err)
		block, stored, err := openEnvelope(envelope, testID)
		check(t, err)
		f, err := filter.Open(block)
		check(t, err)
		if stored != rule || f.Keys() != 102 || len(envelope) != len(block)+EnvelopeBytes {
			t.Errorf("rule %q and %d keys, want 100 keys and 2 prefixes", stored, f.Keys())
		}
		for _, tenant := range tenants {
			hash, _ := rule.ScanHash([]byte(tenant), 0)
			keyHash, tenantHash := filter.Hash([]byte(tenant+"07")), filter.Hash([]byte(tenant))
			if !f.MayContainHash(hash) || !f.MayContainHash(keyHash) || f.MayContainHash(tenantHash) {
				t.Errorf("%s must pass as a prefix, and not as a key", tenant)
			}
		}
	}
}

func TestOpenFilterRefusals(t *testing.T) {
	sound := SealFilter([]byte("before"), testID, filter.PrefixRule{}, []byte("block"))[len("before"):]
	if block, rule, err := openEnvelope(sound, testID); err != nil || string(block) != "block" || rule.String() != "none" {
		t.Fatalf("OpenFilter = %q, %q, %v", block, rule, err)
	}
	if _, _, err := openEnvelope(sound, ID{9}); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("another segment's filter: %v", err)
	}
	for _, at := range []int{len(envelopeMagic), envelopeRuleAt} {
		newer := bytes.Clone(sound[:len(sound)-wire.ChecksumBytes])
		newer[at] = 9
		if _, _, err := openEnvelope(wire.Seal(newer, 0), testID); !errors.Is(err, fault.ErrNewerVersion) {
			t.Errorf("9 at offset %d: %v", at, err)
		}
	}
}
