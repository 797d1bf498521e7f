package merge

import (
	"errors"
	"io"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/skipstone/skipstone/internal/fault"
)

type record struct {
	key, value string
	deleted    bool
}

// source gives its records and then err. Like a real one, it reuses its key's bytes.
type source struct {
	records []record
	next    int
	key     []byte
	err     error
}

func (s *source) Next() bool {
	clear(s.key)
	s.next++
	if s.next > len(s.records) {
		return false
	}
	s.key = append(s.key[:0], s.records[s.next-1].key...)
	return true
}
func (s *source) Key() []byte   { return s.key }
func (s *source) Value() []byte { return []byte(s.records[s.next-1].value) }
func (s *source) Deleted() bool { return s.records[s.next-1].deleted }
func (s *source) Err() error    { return s.err }

func sourceOf(keys ...string) *source {
	s := new(source)
	for _, key := range keys {
		s.records = append(s.records, record{key: key})
	}
	return s
}

func drain(c *Cursor) []record {
	var records []record
	for c.Next() {
		records = append(records, record{string(c.Key()), string(c.Value()), c.Deleted()})
	}
	return records
}

func TestAgainstAMap(t *testing.T) {
	// These keys have equal abbreviations, the least and the greatest among them.
	keys := rapid.Custom(func(t *rapid.T) string {
		stem := rapid.SampledFrom([]string{"", "abcdefgh", "\xff\xff\xff\xff\xff\xff\xff\xff"}).Draw(t, "stem")
		return stem + string(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xff}), 0, 2).Draw(t, "rest"))
	})
	rapid.Check(t, func(t *rapid.T) {
		newest := map[string]record{}
		var inputs []Input
		for i, deleted := range rapid.SliceOfN(rapid.MapOf(keys, rapid.Bool()), 0, 11).Draw(t, "sources") {
			s := new(source)
			for _, key := range slices.Sorted(maps.Keys(deleted)) {
				newest[key] = record{key, string(rune('A' + i)), deleted[key]}
				s.records = append(s.records, newest[key])
			}
			bound := keys.Draw(t, "bound")
			if len(s.records) > 0 {
				bound = min(bound, s.records[0].key)
			}
			inputs = append(inputs, Input{s, []byte(bound), i})
		}
		var want []record
		for _, key := range slices.Sorted(maps.Keys(newest)) {
			want = append(want, newest[key])
		}
		c := New(inputs)
		if got := drain(c); !slices.Equal(got, want) || c.Err() != nil || c.Next() {
			t.Fatalf("got %v, %v; want %v", got, c.Err(), want)
		}
	})
}

func TestLazyInputsAreAskedForAtTheirBound(t *testing.T) {
	asked := 0
	c := NewLazy(func() ([]Input, []byte, bool) {
		asked++
		if asked == 1 {
			return []Input{{Source: sourceOf("a", "m", "z")}}, []byte("m"), false
		}
		newer := &source{records: []record{{key: "m", value: "newer"}}}
		return []Input{{Source: newer, Smallest: []byte("m"), Rank: 1}}, nil, true
	})
	var shadowed []string
	c.OnShadowed = func(key []byte) error {
		shadowed = append(shadowed, string(key))
		return nil
	}

	if !c.Next() || string(c.Key()) != "a" || asked != 1 {
		t.Fatalf("at %q, inputs have been asked for %d times", c.Key(), asked)
	}
	want := []record{{key: "m", value: "newer"}, {key: "z"}}
	if got := drain(c); !slices.Equal(got, want) || c.Err() != nil || asked != 2 {
		t.Errorf("got %v, %v, after asking %d times", got, c.Err(), asked)
	}
	if !slices.Equal(shadowed, []string{"m"}) {
		t.Errorf("the shadowed keys are %q", shadowed)
	}
}

func TestSourcesStartAtTheirBounds(t *testing.T) {
	early, late := sourceOf("a", "b"), sourceOf("x")
	c := New([]Input{{late, []byte("x"), 0}, {early, []byte("a"), 1}})
	if early.next != 0 {
		t.Error("New touched a source")
	}
	for range early.records {
		if !c.Next() || late.next != 0 {
			t.Errorf("at %q, the later source has been advanced %d times", c.Key(), late.next)
		}
	}
	if !c.Next() || string(c.Key()) != "x" {
		t.Errorf("the last key is %q", c.Key())
	}
}

// The failed source may have held a newer record of any later key.
func TestNothingFollowsAFailure(t *testing.T) {
	failing := sourceOf("b")
	failing.err = io.ErrClosedPipe
	c := New([]Input{{Source: sourceOf("a", "b", "c")}, {Source: failing, Rank: 1}})
	if got := drain(c); len(got) != 2 || !errors.Is(c.Err(), io.ErrClosedPipe) || c.Next() {
		t.Errorf("got %v, %v; want two records and the error", got, c.Err())
	}
}

func TestDisorderIsAnError(t *testing.T) {
	for name, inputs := range map[string][]Input{
		"descending":         {{Source: sourceOf("b", "a")}},
		"repeated":           {{Source: sourceOf("", "")}},
		"repeated, shadowed": {{Source: sourceOf("a", "a")}, {Source: sourceOf("a"), Rank: 1}},
		"below its bound":    {{Source: sourceOf("a")}, {sourceOf("a"), []byte("b"), 1}},
	} {
		c := New(inputs)
		drain(c)
		if !errors.Is(c.Err(), fault.ErrInvalid) {
			t.Errorf("%s: %v", name, c.Err())
		}
	}
}
