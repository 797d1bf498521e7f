package words

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func entriesOf(text string, ignoreCase bool) map[string]int {
	counts := map[string]int{}
	NewEntries(ignoreCase).Add([]byte(text), func(entry []byte) { counts[string(entry)]++ })
	return counts
}

func TestWhatGetsAnEntry(t *testing.T) {
	long := strings.Repeat("x", 200)
	cases := map[string][]string{
		"info user_7 12345 1234":       {"12345", "user_7"},
		"-" + long + "-":               {long},
		"10.0.0.1:443":                 {"10.0.0.1"},
		"1.10.0.0.1.7":                 {"0.0.1.7", "1.10.0.0", "10.0.0.1"},
		"v1.2.3.4 1.2.3.4444 1..2.3":   nil,
		"[2001:db8::1]:80":             {"2001:db8::1"},
		"00:1A:22:33:44":               {"00:1A:22:33", "1A:22:33:44"},
		"[01/Mar/2026:15:04:05 +0000]": nil,
		"std::io::read ::1":            nil,
		`a\nfailed`:                    {"failed", "nfailed"},
		"10%2E0.0.1":                   {"10.0.0.1"},
	}
	for text, want := range cases {
		for padding := range 2 * blockBytes {
			got := slices.Sorted(maps.Keys(entriesOf(strings.Repeat(" ", padding)+text, false)))
			if !slices.Equal(got, want) {
				t.Fatalf("%q at offset %d has the entries %q, want %q", text, padding, got, want)
			}
		}
	}
}

func TestAPartHasEachEntryOnce(t *testing.T) {
	entries, count := NewEntries(true), 0
	for range 2 {
		entries.NextPart()
		for range 100 {
			entries.Add([]byte("Order order ORDER 10.0.0.1\n"), func([]byte) { count++ })
		}
	}
	if count != 4 {
		t.Errorf("two parts of two entries gave %d", count)
	}
}

func TestAPartWithMoreEntriesThanAreRememberedLosesNone(t *testing.T) {
	var text strings.Builder
	for i := range 3 * seenSlots {
		fmt.Fprintf(&text, "id%06d\n", i)
	}
	if got := len(entriesOf(text.String(), false)); got != 3*seenSlots {
		t.Errorf("%d entries, want %d", got, 3*seenSlots)
	}
}

func TestTheKernelAgreesWithItsTwin(t *testing.T) {
	text := make([]byte, 257*blockBytes)
	for i := range text {
		text[i] = byte(i % 257) // every byte in every place of a block
	}
	got, want := make([]masks, 257), make([]masks, 257)
	classifyBlocks(got, text)
	classifyGo(want, text)
	if !slices.Equal(got, want) {
		t.Error("the masks differ")
	}
}

var longWords = regexp.MustCompile(`\w{5,}`)

// checkProbes checks that no matching line lacks a probe of its key, and returns how many were tried.
func checkProbes(t *testing.T, text string, keys []string, ignoreCase bool) (probes int) {
	t.Helper()
	for _, match := range checkSearch(t, text, keys, ignoreCase) {
		line := text[match.Start:match.End]
		entries := entriesOf(line, ignoreCase)
		for _, probe := range Probes([]byte(keys[match.Key]), ignoreCase) {
			probes++
			if entries[string(probe)] == 0 {
				t.Fatalf("%q matches %q, which lacks the entry %q", keys[match.Key], line, probe)
			}
		}
	}
	entries := entriesOf(text, false)
	for _, word := range longWords.FindAllString(text, -1) {
		if entries[word] == 0 {
			t.Fatalf("%q lacks the entry %q", text, word)
		}
	}
	return probes
}

func TestAMatchingLineHasEveryProbe(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	probes := 0
	for round := range 1000 {
		text, keys := drawCase(rng, 2, 6)
		probes += checkProbes(t, text, keys, round%2 == 0)
	}
	if probes < 2000 {
		t.Errorf("only %d probes were tried", probes)
	}
}

func FuzzWords(f *testing.F) {
	f.Add("a \x1b[1mreq7f3a9c\n1.10.0.0.1.7 %41\\u00e9", uint8(6), uint8(9), "10.0.0.1", false)
	f.Add("\u212aELVINS 2001:DB8::1\r\n\xff", uint8(11), uint8(11), "kelvins", true)
	f.Fuzz(func(t *testing.T, text string, start, length uint8, key string, ignoreCase bool) {
		piece := text[min(int(start), len(text)):min(int(start)+int(length), len(text))]
		checkProbes(t, text, []string{key, piece}, ignoreCase)
		checkSearch(t, text, append(slices.Repeat([]string{key}, searchedKeys), piece), ignoreCase)
	})
}
