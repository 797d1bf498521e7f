package s3_test

import (
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/crowdtest"
	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

func TestACrowdLosesNothing(t *testing.T) {
	t.Parallel()
	newPlace := func() string { return server.Endpoint(t) + " " + s3test.NewPrefix() }
	crowdtest.Run(t, newPlace, func(place string) store.Storage {
		endpoint, prefix, _ := strings.Cut(place, " ")
		return connect(t, endpoint, prefix, s3.Options{})
	})
}
