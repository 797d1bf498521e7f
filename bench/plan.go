package bench

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/internal/workload"
)

// keySource makes up to n lookups of one sort, with their answers.
type keySource interface {
	present(ctx context.Context, n int) ([]rig.Lookup, error)
	absent(ctx context.Context, n int) ([]rig.Lookup, error)
}

// newRandom is seeded, so that the same store gets the same lookups.
func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// generatedKeys knows the answers without asking the store.
type generatedKeys struct{ records uint64 }

func (g generatedKeys) present(_ context.Context, n int) ([]rig.Lookup, error) {
	lookups, random := make([]rig.Lookup, n), newRandom()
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
	if len(given) > 0 && b.opts.Lookups == 0 {
		want = min(want, len(given))
	}
	if len(given) > 0 && b.opts.MissRatio == nil {
		return packKeys(b.cycle(given, want, "keys")), nil
	}

	missRatio := defaultMissRatio
	if b.opts.MissRatio != nil {
		missRatio = *b.opts.MissRatio
	}
	wantAbsent := int(math.Round(missRatio * float64(want)))
	absent, present := split(given)
	if len(absent) > 0 {
		absent = b.cycle(absent, wantAbsent, "absent keys")
	} else if absent, err = source.absent(ctx, wantAbsent); err != nil {
		return nil, err
	}
	if len(present) > 0 {
		present = b.cycle(present, want-wantAbsent, "present keys")
	} else if present, err = source.present(ctx, want-wantAbsent); err != nil {
		return nil, err
	}

	// A shortage of one sort shortens the list, and keeps its ratio.
	share := min(b.supply(len(absent), wantAbsent, "absent"), b.supply(len(present), want-wantAbsent, "present"))
	keep := func(lookups []rig.Lookup, want int) []rig.Lookup {
		return lookups[:min(len(lookups), int(math.Ceil(share*float64(want))))]
	}
	lookups := slices.Concat(keep(absent, wantAbsent), keep(present, want-wantAbsent))
	if len(lookups) == 0 {
		return nil, fault.Invalid("found no key in %s that suits a miss ratio of %v", b.subject.storage, missRatio)
	}
	newRandom().Shuffle(len(lookups), func(i, j int) { lookups[i], lookups[j] = lookups[j], lookups[i] })
	return packKeys(lookups), nil
}

func (b *benchmark) answerGivenKeys(ctx context.Context, want int) ([]rig.Lookup, error) {
	keys := b.opts.Keys
	if b.opts.MissRatio == nil { // otherwise any of them may be needed
		keys = keys[:min(len(keys), want)]
	}
	var lookups []rig.Lookup
	deadline := b.preparationDeadline()
	for batch := range slices.Chunk(keys, batchKeys) {
		answered, err := b.subject.answer(ctx, batch)
		if err != nil {
			return nil, err
		}
		lookups = append(lookups, answered...)
		b.progress("reading the keys' values", int64(len(lookups)), int64(len(keys)))
		if len(lookups) < len(keys) && deadline.passed() {
			b.report.notef("Only the first %s of the %s keys are used, to save time. %s", render.Comma(len(lookups)), render.Comma(len(keys)), askForAll)
			break
		}
	}
	return lookups, nil
}

// cycle repeats lookups, or cuts them, to a length of n.
func (b *benchmark) cycle(lookups []rig.Lookup, n int, what string) []rig.Lookup {
	if n > len(lookups) {
		b.report.notef("The given %s (%s) are repeated to make %s lookups. A repeat finds its block in the cache.", what, render.Comma(len(lookups)), render.Comma(n))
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
	b.report.notef("There are fewer lookups than planned: a bounded search gave %s of %s %s keys.", render.Comma(have), render.Comma(want), sort)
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

// deadline is a time to stop. The zero one never passes.
type deadline time.Time

func (d deadline) passed() bool { return !time.Time(d).IsZero() && time.Now().After(time.Time(d)) }

const preparationLimit = 2 * time.Second

func (b *benchmark) preparationDeadline() deadline {
	if b.opts.Lookups > 0 {
		return deadline{}
	}
	return deadline(time.Now().Add(preparationLimit))
}
