package storebench

import (
	"cmp"
	"context"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/workload"
)

// keySource makes up to n lookups of one sort, present or absent, with their answers.
type keySource interface {
	present(ctx context.Context, n int) ([]rig.Lookup, error)
	absent(ctx context.Context, n int) ([]rig.Lookup, error)
}

// newRandom is seeded, so that the same store gets the same lookups.
func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// generatedKeys is the keySource of a generated store. It knows the answers without asking.
type generatedKeys struct{ records uint64 }

func (g generatedKeys) present(_ context.Context, n int) ([]rig.Lookup, error) {
	lookups := make([]rig.Lookup, n)
	random := newRandom()
	var value []byte
	for i := range lookups {
		record := random.Uint64N(g.records)
		key := workload.Key(nil, record)
		value = workload.Value(value[:0], key, record)
		lookups[i] = rig.NewLookup(key, value, true)
	}
	return lookups, nil
}

func (generatedKeys) absent(_ context.Context, n int) ([]rig.Lookup, error) {
	lookups := make([]rig.Lookup, n)
	for i := range lookups {
		lookups[i].Key = workload.AbsentKey(nil, uint64(i))
	}
	return lookups, nil
}

// plan returns the lookups that every run makes.
func (b *benchmark) plan(ctx context.Context, source keySource) ([]rig.Lookup, error) {
	want := cmp.Or(b.opts.Lookups, min(len(b.opts.Keys), maxLookups), defaultLookups)
	given, err := b.answerGivenKeys(ctx, want)
	if err != nil {
		return nil, err
	}
	if looksUndecoded(given) {
		b.report.warnf("none of the given keys is in the store; if they are written in hexadecimal, give --hex")
	}
	if len(given) > 0 && b.opts.Lookups == 0 {
		want = min(want, len(given))
	}
	if len(given) > 0 && b.opts.MissRatio == nil {
		return packKeys(b.cycle(given, want, "keys")), nil
	}

	lookups, err := b.mix(ctx, source, given, want)
	if err != nil {
		return nil, err
	}
	return packKeys(lookups), nil
}

// mix returns up to want lookups at the miss ratio, in random order. Each sort comes
// from the given lookups if they have any of it, and otherwise from source.
func (b *benchmark) mix(ctx context.Context, source keySource, given []rig.Lookup, want int) (_ []rig.Lookup, err error) {
	missRatio := defaultMissRatio
	if b.opts.MissRatio != nil {
		missRatio = *b.opts.MissRatio
	}
	wantAbsent := int(math.Round(missRatio * float64(want)))
	wantPresent := want - wantAbsent

	absent, present := split(given)
	if len(absent) > 0 {
		absent = b.cycle(absent, wantAbsent, "absent keys")
	} else {
		absent, err = source.absent(ctx, wantAbsent)
		if err != nil {
			return nil, err
		}
	}
	if len(present) > 0 {
		present = b.cycle(present, wantPresent, "present keys")
	} else {
		present, err = source.present(ctx, wantPresent)
		if err != nil {
			return nil, err
		}
	}

	// A shortage of one sort shortens the list, and keeps its ratio.
	absentShare := b.supply(len(absent), wantAbsent, "absent")
	presentShare := b.supply(len(present), wantPresent, "present")
	share := min(absentShare, presentShare)
	shorten := func(lookups []rig.Lookup, want int) []rig.Lookup {
		n := int(math.Ceil(share * float64(want)))
		return lookups[:min(len(lookups), n)]
	}
	lookups := slices.Concat(shorten(absent, wantAbsent), shorten(present, wantPresent))
	if len(lookups) == 0 {
		return nil, fault.Invalid("found no key in %s that suits a miss ratio of %v", b.subject.storage, missRatio)
	}

	newRandom().Shuffle(len(lookups), func(i, j int) { lookups[i], lookups[j] = lookups[j], lookups[i] })
	return lookups, nil
}

// answerGivenKeys returns the lookups of as many of Options.Keys as are needed, and as time allows.
func (b *benchmark) answerGivenKeys(ctx context.Context, want int) ([]rig.Lookup, error) {
	keys := b.opts.Keys
	if b.opts.MissRatio == nil { // otherwise any of them may be needed
		keys = keys[:min(len(keys), want)]
	}

	var lookups []rig.Lookup
	deadline := deadlineAfter(b.timeLimit(searchLimit))
	for batch := range slices.Chunk(keys, batchKeys) {
		answered, err := b.subject.answer(ctx, batch)
		if err != nil {
			return nil, err
		}
		lookups = append(lookups, answered...)
		b.opts.Progress("reading the keys' values", int64(len(lookups)), int64(len(keys)))

		if len(lookups) < len(keys) && deadline.passed() {
			b.report.notef("Only the first %s of the %s keys are used, to save time. %s",
				render.Comma(len(lookups)), render.Comma(len(keys)), askForAll)
			break
		}
	}
	return lookups, nil
}

// looksUndecoded reports whether the keys are all absent, and all read as hexadecimal.
func looksUndecoded(lookups []rig.Lookup) bool {
	for _, l := range lookups {
		if _, err := hex.DecodeString(string(l.Key)); err != nil || l.Found {
			return false
		}
	}
	return len(lookups) > 0
}

// cycle repeats lookups, or cuts them, to a length of n.
func (b *benchmark) cycle(lookups []rig.Lookup, n int, what string) []rig.Lookup {
	if n > len(lookups) {
		b.report.notef("The given %s (%s) are repeated to make %s lookups. A repeat finds its block in the cache.",
			what, render.Comma(len(lookups)), render.Comma(n))
	}
	return slices.Repeat(lookups, n/len(lookups)+1)[:n]
}

// supply returns the share of the wanted keys that there are, and reports a
// shortage. A sort with no keys at all is left out, and limits nothing.
func (b *benchmark) supply(have, want int, sort string) float64 {
	switch have {
	case want:
		return 1
	case 0:
		b.report.warnf("found no %s key to look up, so the miss ratio is not the one asked for", sort)
		return 1
	}
	b.report.notef("There are fewer lookups than planned: a bounded search gave %s of %s %s keys.",
		render.Comma(have), render.Comma(want), sort)
	return float64(have) / float64(want)
}

func split(lookups []rig.Lookup) (absent, present []rig.Lookup) {
	for _, l := range lookups {
		if l.Found {
			present = append(present, l)
		} else {
			absent = append(absent, l)
		}
	}
	return absent, present
}

// packKeys lays the keys out in order, so that fetching one is not a cache
// miss on the clock.
func packKeys(lookups []rig.Lookup) []rig.Lookup {
	const pageBytes = 1 << 20
	var page []byte
	for i, l := range lookups {
		if len(page)+len(l.Key) > cap(page) {
			page = make([]byte, 0, pageBytes)
		}
		page = append(page, l.Key...)
		lookups[i].Key = slices.Clip(page[len(page)-len(l.Key):])
	}
	return lookups
}

// deadline is a time limit that has begun. A limit of zero never passes.
type deadline struct {
	began time.Time
	limit time.Duration
}

func deadlineAfter(limit time.Duration) deadline { return deadline{began: time.Now(), limit: limit} }

func (d deadline) passed() bool { return d.limit > 0 && time.Since(d.began) > d.limit }
