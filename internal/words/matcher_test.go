package words

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/wordstest"
)

func asBytes(keys []string) [][]byte {
	var all [][]byte
	for _, key := range keys {
		all = append(all, []byte(key))
	}
	return all
}

func TestTheRule(t *testing.T) {
	cases := []struct {
		line, key         string
		exact, regardless bool
	}{
		{"id=ab12 ok", "ab12", true, true},
		{"id=ab12 ok", "AB12", false, true},
		{"id=ab12 ok", "ab1", false, false},
		{"id=ab12 ok", "=ab12", false, false},
		{"id=ab12 ok", "ab12 ok", true, true},
		{"ab123 ab12", "ab12", true, true},
		{"job_ab12", "ab12", false, false},
		{"#012ab12", "ab12", false, false},
		{"ab12\r", "ab12", true, true},
		{"号ab12号", "ab12", true, true},
		{"1.10.0.0.1.7", "10.0.0.1", true, true},
		{"10.0.0.12", "10.0.0.1", false, false},
		{"\x1b[31mab12\x1b[0m", "ab12", true, true},
		{"\x1b[01;31m\x1b[Kab12", "ab12", true, true},
		{`"\u001b[31mab12"`, "ab12", true, true},
		{`"no\nab12"`, "ab12", true, true},
		{`"no\nab12"`, "nab12", true, true},
		{`"no\\nab12"`, "ab12", false, false},
		{`"\/v1\/x"`, "/v1/x", true, true},
		{`"\ud83d\ude00"`, "😀", true, true},
		{"to=bo%40example.com", "bo@example.com", true, true},
		{"to=bo%2540example.com", "bo@example.com", false, false},
		{`"Zo\u00eb"`, "ZOË", false, true},
		{"ΟΔΟΣ", "οδος", false, true},
		{"5 \u212a", "k", false, true},
		{"5 k", "\u212a", false, true},
		{"\u017fab12", "AB12", false, true},
		{"a \xff\xfe b", "\xff\xfe", true, true},
		{"a \xff\xfe b", "\xfe\xff", false, false},
	}
	for _, c := range cases {
		for ignoreCase, want := range map[bool]bool{false: c.exact, true: c.regardless} {
			got := len(NewKeys(asBytes([]string{c.key}), ignoreCase).NewMatcher().Line([]byte(c.line))) == 1
			if got != want {
				t.Errorf("%q in %q, ignoring case %v: %v", c.key, c.line, ignoreCase, got)
			}
			checkSearch(t, c.line, []string{c.key}, ignoreCase)
		}
	}
}

// checkSearch compares a search with the naive rule, and returns the matches.
func checkSearch(t *testing.T, text string, keys []string, ignoreCase bool) []Match {
	t.Helper()
	var want []Match
	start := 0
	for whole := range strings.Lines(text) {
		line := strings.TrimSuffix(whole, "\n")
		for i, key := range keys {
			if wordstest.Matches(line, key, ignoreCase) {
				want = append(want, Match{start, start + len(line), i})
			}
		}
		start += len(whole)
	}
	got := slices.Collect(NewKeys(asBytes(keys), ignoreCase).NewMatcher().Search([]byte(text)))
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %.300q, ignoring case %v:\n got %v\nwant %v", keys, text, ignoreCase, got, want)
	}
	return got
}

// drawCase draws a text of so many lines, and keys for it.
func drawCase(rng *rand.Rand, lineCount, keyCount int) (text string, keys []string) {
	lines := make([]string, lineCount)
	for i := range lines {
		lines[i] = wordstest.Line(rng, 30)
	}
	for range keyCount {
		keys = append(keys, wordstest.Key(rng, lines[rng.IntN(len(lines))]))
	}
	return strings.Join(lines, "\n"), keys
}

func TestSearchIsTheNaiveScan(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	matches := 0
	for round := range 600 {
		lines := 1 + rng.IntN(6)
		if round%149 == 0 {
			lines = 1500 // several chunks
		}
		text, keys := drawCase(rng, lines, 1+rng.IntN(2*searchedKeys))
		matches += len(checkSearch(t, text, keys, round%2 == 0))
	}
	if matches < 2000 {
		t.Errorf("only %d matches were tried", matches)
	}
}
