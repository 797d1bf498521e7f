//go:build !purego

package routing

import "testing"

func TestProcessorsWithSlowPDEP(t *testing.T) {
	for name, c := range map[string]struct {
		vendor  string
		version uint32
		slow    bool
	}{
		"Excavator": {"Auth", 0x00660f01, true},
		"Zen 2":     {"Auth", 0x00830f10, true},
		"Dhyana":    {"Hygo", 0x00900f01, true},
		"Zen 3":     {"Auth", 0x00a00f11, false},
		"Zen 5":     {"Auth", 0x00b00f21, false},
		"Haswell":   {"Genu", 0x000306c3, false},
	} {
		if got := emulatesPDEP(le.Uint32([]byte(c.vendor)), c.version); got != c.slow {
			t.Errorf("%s: %v, want %v", name, got, c.slow)
		}
	}
}
