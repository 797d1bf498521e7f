package s3_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// fill commits the standard workload's records from first up to end.
func fill(t testing.TB, s *store.Store, first, end int) {
	batch := s.NewBatch(t.Context())
	var key, value []byte
	for i := uint64(first); i < uint64(end); i++ {
		key = workload.Key(key[:0], i)
		value = workload.Value(value[:0], key, i)
		must(t, batch.Set(key, value))
	}
	_, err := batch.Commit(t.Context())
	must(t, err)
}

// grow makes a store in a bucket. Except in the long form it commits in memory
// and copies the result, which takes a fifth of the requests.
func grow(t *testing.T, bucket *s3.Storage, commits, segmentsEach, segmentKeys int) {
	mem := storagetest.NewMem()
	var storage store.Storage = mem
	if testenv.Long() {
		storage = bucket
	}
	writer := openOn(t, storage, store.Options{Create: true, SegmentKeys: segmentKeys})
	each := segmentsEach * segmentKeys
	for i := range commits {
		fill(t, writer, i*each, (i+1)*each)
	}
	_, err := writer.Clean(t.Context(), store.CleanOptions{Grace: -1})
	must(t, err)
	var copies errgroup.Group
	copies.SetLimit(8)
	for _, name := range mem.Names() {
		copies.Go(func() error { return storagetest.WriteFile(t.Context(), bucket, name, mem.Bytes(name)) })
	}
	must(t, copies.Wait())
}

// TestRequestCounts counts at the proxy, so it sees what a bill would.
func TestRequestCounts(t *testing.T) {
	const segments, segmentKeys = 1024, 100
	for _, commits := range []int{1, segments} {
		t.Run(fmt.Sprint(commits, " commits"), func(t *testing.T) {
			t.Parallel()
			site := newSite(t)
			grow(t, connect(t, server.Endpoint(t), site.prefix, s3.Options{}), commits, segments/commits, segmentKeys)

			// With no blocks cached, each lookup shows its full cost.
			s := site.open(t, store.Options{CacheBytes: -1})
			opening := site.Take()
			if len(s.Segments()) != segments || len(opening) > 32 || s3test.Matching(opening, "segments/") > 0 {
				t.Errorf("opening %d segments took %d requests: %q", len(s.Segments()), len(opening), opening)
			}
			must(t, s.Refresh(t.Context()))
			wantRequests(t, "a refresh with nothing new", site.Take(), 1)

			ruledOut, falsePositives := countMisses(t, site, s)
			cold, warm := countHits(t, site, segmentKeys)
			t.Logf("%d requests to open; %d a first hit and %d a later one; "+
				"0 for each of %d misses, apart from %d false positives in the others", len(opening), cold, warm, ruledOut, falsePositives)
		})
	}
}

// countHits returns the most requests that went to the segment which holds a
// key, at its first lookup and at later ones.
func countHits(t *testing.T, site site, segmentKeys int) (cold, warm int) {
	s := site.open(t, store.Options{CacheBytes: -1})
	var seen []string
	firsts := 0
	for n, holder := range s.Segments() {
		if n%32 != 0 {
			continue
		}
		for i := range uint64(3) {
			i += uint64(n * segmentKeys)
			key := workload.Key(nil, i)
			seen = append(seen, site.Take()...)
			opened := s3test.Matching(seen, holder.Name) > 0
			got, _, err := s.Get(t.Context(), key)
			if err != nil || !bytes.Equal(got, workload.Value(nil, key, i)) {
				t.Fatalf("key %d is %q; error %v", i, got, err)
			}
			requests := site.Take()
			seen = append(seen, requests...)
			count := s3test.Matching(requests, holder.Name)
			if opened {
				warm = max(warm, count)
			} else {
				cold = max(cold, count)
				firsts++
			}
			if s3test.Matching(requests, "GET", ".seg") != len(requests) {
				t.Errorf("a hit did more than read segments: %q", requests)
			}
		}
	}
	if cold > 2 || warm != 1 || firsts == 0 {
		t.Errorf("%d first hits took up to %d requests and later ones up to %d, want at most 2 and 1", firsts, cold, warm)
	}
	return cold, warm
}

// countMisses checks that a miss asks only the segments whose filters said "maybe".
func countMisses(t *testing.T, site site, s *store.Store) (ruledOut, falsePositives int) {
	for i := range uint64(300) {
		why, err := s.Explain(t.Context(), workload.AbsentKey(nil, i))
		if err != nil || why.Found {
			t.Fatalf("absent key %d: found %v, error %v", i, why.Found, err)
		}
		positives := slices.DeleteFunc(why.Steps, func(step lookup.Step) bool { return step.Outcome != lookup.FalsePositive })
		requests, explained := site.Take(), 0
		for _, step := range positives {
			explained += min(s3test.Matching(requests, step.Segment), 2)
		}
		if explained != len(requests) {
			t.Errorf("a miss with %d false positives made the requests %q", len(positives), requests)
		}
		falsePositives += len(positives)
		if len(positives) == 0 {
			ruledOut++
		}
	}
	if ruledOut == 0 {
		t.Error("no miss was ruled out by every filter")
	}
	return ruledOut, falsePositives
}

func TestRequestsOfARoutedStore(t *testing.T) {
	t.Parallel()
	const commits, each = 80, 200
	site := newSite(t)
	writer := site.open(t, store.Options{Create: true})
	fill(t, writer, 0, each) // which also finds out what the server can do
	site.Take()
	for i := 1; i <= commits; i++ {
		fill(t, writer, i*each, (i+1)*each)
	}
	requests := site.Take()
	if len(requests) > 7*commits {
		t.Errorf("%d commits took %d requests", commits, len(requests))
	}

	s := site.open(t, store.Options{FilterCacheBytes: 1 << 20})
	opening, filters := site.Take(), s.Stats().RoutingFilters
	miss := func() int {
		if _, found, err := s.Get(t.Context(), workload.AbsentKey(nil, 1)); err != nil || found {
			t.Fatalf("found %v, error %v", found, err)
		}
		return s3test.Matching(site.Take(), "filters/")
	}
	cold := miss()
	warm := miss()
	if s3test.Matching(opening, "filters/") > 0 || filters == 0 || cold != 2*filters || warm != 0 {
		t.Errorf("with %d filters on demand, a miss took %d requests and then %d; opening took %q", filters, cold, warm, opening)
	}
	t.Logf("%.1f requests per commit; %d to open on demand", float64(len(requests))/commits, len(opening))
}
