package storebench

import (
	"slices"
	"testing"

	"github.com/skipstone/skipstone/internal/bench/rig"
	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// The proxy counts independently of the storage, and its refusals force retries.
func TestRequestsAreThoseThatARealServerSees(t *testing.T) {
	var server s3test.Server
	t.Cleanup(server.Stop)
	proxy := s3test.NewProxy(t, server.Endpoint(t))
	storage := must(s3.New(s3test.Client(proxy.URL), s3test.Bucket, s3test.NewPrefix(), s3.Options{}))(t)
	for i := range 3 {
		commit(t, storage, numbered("user-%06d", 7*i, 21, 1000), []byte("value"))
	}
	b, _, _ := planFor(t, storage, Options{Selection: Selection{Lookups: 1}})
	keys := b.newStoreKeys()
	absent := must(keys.absent(t.Context(), 100))(t)
	present := must(keys.present(t.Context(), 100))(t)
	snapshot := must(b.subject.store.Snapshot(t.Context()))(t)
	absent = slices.DeleteFunc(absent, func(l rig.Lookup) bool { return snapshot.MayContain(l.Key) }) // false positives
	engine := b.subject.storeEngine(filtersOn, "")

	proxy.Take()
	misses := must(b.measureStage(t.Context(), engine, "", absent, 0))(t)
	seen := s3test.Matching(proxy.Take(), ".seg")
	if misses.Requests != 0 || seen != 0 {
		t.Errorf("misses made %d requests, and the server saw %d for segments", misses.Requests, seen)
	}

	// A limit that has passed at once leaves one pass of one lookup.
	proxy.Set(s3test.Times(1, s3test.Refuse(503, "SlowDown"), ".seg"))
	hit := must(b.measureStage(t.Context(), engine, "", present, 1))(t)
	seen = len(proxy.Take())
	if hit.BlockReads != 2 || hit.Requests != 3 || uint64(seen) != hit.Requests+hit.startupRequests {
		t.Errorf("the server saw %d requests, and the run is %+v", seen, hit)
	}
}
