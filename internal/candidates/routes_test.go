package candidates

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/filter"
)

// twoRoutedFiles both cover the key "m", which only the older holds. Their fallback admits both.
func twoRoutedFiles(t *testing.T) (*Set, *testRouter) {
	members := []content{{keys: []string{"a", "m", "z"}}, {keys: []string{"b", "y"}}}
	router := newTestRouter(t, members, []int{1, 1})
	router.blind = true
	router.openOnDemand()
	routed := RoutedFilter(filter.PrefixRule{})
	set := new(Set).Apply(Edit{
		Insert: []File{members[0].file(routed), members[1].file(routed)},
		Routes: []Route{router.route(0), router.route(1)},
	})
	return set, router
}

func wantCandidates(ctx context.Context, t *testing.T, set *Set, access Access, want ...int32) {
	t.Helper()
	if got := candidatesOf(ctx, set, access, "m", 8); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestASearchOfMemoryReadsNothingAndSaysMaybe(t *testing.T) {
	set, router := twoRoutedFiles(t)
	wantCandidates(t.Context(), t, set, MemoryOnly, 1, 0)
	if reads := router.reads.Load(); reads != 0 {
		t.Fatalf("%d reads", reads)
	}

	wantCandidates(t.Context(), t, set, MayRead, 0)
	wantCandidates(t.Context(), t, set, MemoryOnly, 0)
	if reads := router.reads.Load(); reads != 2 {
		t.Errorf("%d reads, want a directory and a page", reads)
	}
}

func TestAFailedReadGoesToTheFallbackWithItsCause(t *testing.T) {
	set, router := twoRoutedFiles(t)
	router.failsReads = true
	wantCandidates(t.Context(), t, set, MayRead, 1, 0)
	if len(router.causes) != 1 || !errors.Is(router.causes[0], errRead) {
		t.Errorf("the fallback was given %v", router.causes)
	}
}

func TestACancelledSearchHidesNoFile(t *testing.T) {
	set, _ := twoRoutedFiles(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	wantCandidates(ctx, t, set, MayRead, 1, 0)
}

func TestALostFilterIsNotRead(t *testing.T) {
	set, router := twoRoutedFiles(t)
	router.lost = true
	wantCandidates(t.Context(), t, set, MayRead, 1, 0)
	if reads := router.reads.Load(); reads != 0 {
		t.Errorf("%d reads", reads)
	}
}

func TestARouterAnswersForItsMembersOrLeavesThatToItsFallback(t *testing.T) {
	_, router := twoRoutedFiles(t)
	hash := filter.Hash([]byte("m"))
	if mayHold := router.Router.Match(t.Context(), MemoryOnly, hash); !mayHold(0) || !mayHold(1) {
		t.Error("a member was ruled out with no page in memory")
	}
	if mayHold := router.Router.Match(t.Context(), MayRead, hash); !mayHold(0) || mayHold(1) {
		t.Error("the filter's answer was not used")
	}
}

func TestMoreRoutersThanAMaskHasBits(t *testing.T) {
	const routers = lastBit + 5
	var edit Edit
	var hashes []uint64
	for i := range routers {
		c := content{keys: []string{"a", fmt.Sprint("key", i), "z"}}
		router := newTestRouter(t, []content{c}, []int{1})
		router.load(t)
		edit.Insert = append(edit.Insert, c.file(RoutedFilter(c.rule)))
		edit.Routes = append(edit.Routes, router.route(0))
		hashes = append(hashes, filter.Hash([]byte(c.keys[1])))
	}
	set := new(Set).Apply(edit)

	for i := range routers {
		got := candidatesOf(t.Context(), set, MemoryOnly, fmt.Sprint("key", i), 8)
		if !slices.Equal(got, []int32{int32(i)}) {
			t.Errorf("key %d has the candidates %v", i, got)
		}
	}
	for i, mask := range set.Routes().ProbeBatch(hashes[:BatchKeys]) {
		if alone := set.Routes().Probe(hashes[i]); mask != alone {
			t.Errorf("key %d has the mask %x in a batch, and %x alone", i, mask, alone)
		}
	}
}
