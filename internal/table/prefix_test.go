package table

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/filter"
)

// A scan that trusts a filter must ask for a hash that each of its keys put there.
func TestACoveredScanHidesNoKey(t *testing.T) {
	rules := []PrefixRule{{}, {None, 0}, {Fixed, 1}, {Fixed, 3}, {Delimiter, '/'}, {Suffix, 1}, {Suffix, 3}}
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.SampledFrom([]byte("ab/")), 0, 6).Draw(t, "key")
		for _, rule := range rules {
			stored, hasPrefix := rule.KeyHash(key)
			for n := range len(key) + 1 {
				for _, suffixBytes := range []int{0, len(key) - n} {
					if hash, covered := rule.ScanHash(key[:n], suffixBytes); covered && (!hasPrefix || hash != stored) {
						t.Fatalf("%q hides %q from a scan for %q and %d bytes", rule, key, key[:n], suffixBytes)
					}
				}
			}
		}
	})
}

func TestWhichScansAreCovered(t *testing.T) {
	for _, c := range []struct {
		rule, prefix string
		suffixBytes  int
		want         bool
	}{
		{"none", "abcd", 0, false},
		{"fixed:4", "abc", 0, false}, {"fixed:4", "abcd", 0, true}, {"fixed:4", "abcdef", 0, true},
		{"delimiter:/", "ab", 0, false}, {"delimiter:/", "ab/", 0, true}, {"delimiter:/", "ab/c/", 0, true},
		{"suffix:2", "abcd", 0, false}, {"suffix:2", "abcd", 2, true}, {"suffix:2", "abcd", 1, true}, {"suffix:2", "abcd", 3, false},
	} {
		rule, err := ParsePrefixRule(c.rule)
		check(t, err)
		if _, covered := rule.ScanHash([]byte(c.prefix), c.suffixBytes); covered != c.want {
			t.Errorf("%+v: covered is %v", c, covered)
		}
	}
}

func TestFilterBuilder(t *testing.T) {
	rule := PrefixRule{Delimiter, '/'}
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
		block, stored, err := OpenFilter(envelope, testID)
		check(t, err)
		f, err := filter.Open(block)
		check(t, err)
		if stored != rule || f.Keys() != 102 || len(envelope) != len(block)+EnvelopeBytes {
			t.Errorf("rule %q and %d keys, want 100 keys and 2 prefixes", stored, f.Keys())
		}
		for _, tenant := range tenants {
			hash, _ := rule.ScanHash([]byte(tenant), 0)
			if !f.MayContainHash(hash) || !f.MayContainHash(filter.Hash([]byte(tenant+"07"))) || f.MayContainHash(filter.Hash([]byte(tenant))) {
				t.Errorf("%s must pass as a prefix, and not as a key", tenant)
			}
		}
	}
}

func TestOpenFilterRefusals(t *testing.T) {
	sound := SealFilter([]byte("before"), testID, PrefixRule{}, []byte("block"))[len("before"):]
	if block, rule, err := OpenFilter(sound, testID); err != nil || string(block) != "block" || rule.String() != "none" {
		t.Fatalf("OpenFilter = %q, %q, %v", block, rule, err)
	}
	if _, _, err := OpenFilter(sound, [16]byte{9}); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("another segment's filter: %v", err)
	}
	for _, at := range []int{len(envelopeMagic), envelopeRuleAt} {
		newer := bytes.Clone(sound[:len(sound)-ChecksumBytes])
		newer[at] = 9
		if _, _, err := OpenFilter(Seal(newer, 0), testID); !errors.Is(err, fault.ErrNewerVersion) {
			t.Errorf("9 at offset %d: %v", at, err)
		}
	}
}
