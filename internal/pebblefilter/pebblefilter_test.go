package pebblefilter

import (
	"bytes"
	"errors"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/internal/workload"
)

var kinds = []bloomblock.Kind{bloomblock.Bloom, bloomblock.Blocked, bloomblock.Ribbon}

func TestWriterIsReusedAsPebbleReusesIt(t *testing.T) {
	for _, kind := range kinds {
		w := NewWriter(bloomblock.Options{Kind: kind})
		var buffer []byte
		// Each table starts with the key that ended the one before.
		for _, keys := range [][]string{{"", "", "a", "p"}, {"p", "q"}, {"q"}} {
			for _, key := range keys {
				buffer = append(buffer[:0], key...)
				w.AddKey(buffer)
			}
			block, kept := bytes.CutPrefix(w.Finish([]byte("odd")), []byte("odd"))
			if !kept || bloomblock.Probe(block, []byte("absent")) {
				t.Errorf("%v: the block of %q is not a working filter after dst", kind, keys)
			}
			for _, key := range keys {
				if !bloomblock.Probe(block, []byte(key)) {
					t.Errorf("%v: %q is hidden", kind, key)
				}
			}
		}
	}
}

func TestUnrecognisedBlocksSayMaybe(t *testing.T) {
	const versionOffset, kindOffset = 4, 5
	absent := workload.AbsentKey(nil, 0)
	w := NewWriter(bloomblock.Options{})
	w.AddKey([]byte("key"))
	block := w.Finish(nil)
	if bloomblock.Probe(block, absent) {
		t.Fatal("the intact block passes the key")
	}
	with := func(offset int, value byte) []byte {
		changed := bytes.Clone(block)
		changed[offset] = value
		return changed
	}
	unbuilt := NewWriter(bloomblock.Options{FalsePositiveRate: 2})
	unbuilt.AddKey(absent)
	for name, block := range map[string][]byte{
		"no bytes":      nil,
		"not built":     unbuilt.Finish(nil),
		"zeros":         make([]byte, len(block)),
		"header only":   block[:24],
		"newer version": with(versionOffset, 2),
		"newer kind":    with(kindOffset, 9),
	} {
		if !bloomblock.Probe(block, absent) {
			t.Errorf("%s: says no", name)
		}
	}
}

func TestPerLevelRefusesBadOptions(t *testing.T) {
	for _, deeper := range [][]bloomblock.Options{make([]bloomblock.Options, Levels), {{}, {FalsePositiveRate: 2}}} {
		if _, err := PerLevel(bloomblock.Options{}, deeper); !errors.Is(err, bloomblock.ErrInvalid) {
			t.Errorf("got %v, want ErrInvalid", err)
		}
	}
}
