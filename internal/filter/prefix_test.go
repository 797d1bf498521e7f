package filter

import (
	"testing"

	"pgregory.net/rapid"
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
		if err != nil {
			t.Fatal(err)
		}
		if _, covered := rule.ScanHash([]byte(c.prefix), c.suffixBytes); covered != c.want {
			t.Errorf("%+v: covered is %v", c, covered)
		}
	}
}

func TestRulesRoundTripAsText(t *testing.T) {
	for _, want := range []PrefixRule{{}, {None, 0}, {Fixed, 8}, {Suffix, 65535}, {Delimiter, '/'}, {Delimiter, 0}} {
		text, err := want.MarshalText()
		if err != nil {
			t.Fatal(err)
		}
		got := PrefixRule{Fixed, 1}
		if err := got.UnmarshalText(text); err != nil || got != want {
			t.Errorf("%q is read as %v, %v", text, got, err)
		}
	}

	if text, err := NewPrefixRule(Fixed, 0).MarshalText(); err == nil {
		t.Errorf("a prefix of no bytes is written as %q", text)
	}
	kept := PrefixRule{Fixed, 1}
	if err := kept.UnmarshalText([]byte("fixed:0")); err == nil || kept != (PrefixRule{Fixed, 1}) {
		t.Errorf("bad text leaves %v, %v", kept, err)
	}
}
