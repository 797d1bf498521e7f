package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

// A server that does not know If-Match or If-None-Match accepts every PUT, and
// two writers would then overwrite each other's commits without any error. So
// the conditions are tried first, on an object of no value.
const (
	probePrefix = "PROBE-"
	// abandonedProbeAge is the age at which a probe's writer must have died.
	abandonedProbeAge = time.Hour
	// strangeVersion has the form of an ETag, and is that of no known body.
	strangeVersion = `"0123456789abcdef0123456789abcdef"`
)

// conditionCheck remembers the server's verdict, once there is one.
type conditionCheck struct {
	passed  atomic.Bool
	turn    chan struct{} // a lock that a caller can give up waiting for
	refusal error
	// unquoted is for servers, such as Ceph's, on which If-Match holds only for
	// an ETag without its quotes. It is fixed before passed is set.
	unquoted bool
}

func (s *Storage) checkWritable(ctx context.Context) error {
	c := &s.conditions
	if c.passed.Load() {
		return nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return s.failure("", fault.NoOffset, ctx.Err())
	}
	if c.passed.Load() || c.refusal != nil {
		return c.refusal
	}
	name := probePrefix + rand.Text()
	flaw, err := s.probe(ctx, name)
	if err != nil {
		return s.failure(name, fault.NoOffset, err)
	}
	if flaw != "" {
		cause := fmt.Errorf("%w: the server %s, so commits would not be safe; it can only be read", errors.ErrUnsupported, flaw)
		c.refusal = fault.IO(s.String(), fault.NoOffset, cause)
		return c.refusal
	}
	c.passed.Store(true)
	s.sweepProbes(ctx)
	return nil
}

// probe says how the server mishandles conditions, or "" if it does not. Every
// step gives the same verdict when the SDK repeats it after a lost reply.
func (s *Storage) probe(ctx context.Context, name string) (flaw string, err error) {
	version, err := s.put(ctx, s.putInput(name, []byte(name)))
	if err != nil {
		return "", err
	}
	defer func() {
		ctx, cancel := tidyContext(ctx)
		defer cancel()
		_ = s.remove(ctx, name) // else a later sweep does
	}()

	if flaw, err := s.probeUnmet(ctx, name, "If-None-Match", ""); flaw != "" || err != nil {
		return flaw, err
	}
	for _, unquoted := range []bool{false, true} {
		s.conditions.unquoted = unquoted
		if flaw, err := s.probeUnmet(ctx, name, "If-Match", strangeVersion); flaw != "" || err != nil {
			return flaw, err
		}
		if accepted, err := s.probeMet(ctx, name, version); accepted || err != nil {
			return "", err
		}
	}
	return "refuses a PUT whose If-Match holds", nil
}

// probeUnmet sends a PUT whose condition does not hold.
func (s *Storage) probeUnmet(ctx context.Context, name, header string, old store.Version) (flaw string, err error) {
	switch _, err := s.putIf(ctx, name, old, []byte(name)); {
	case err == nil:
		return "ignores " + header + " on PUT", nil
	case conditionFailed(err):
		return "", nil
	case status(err) == http.StatusNotImplemented, code(err) == "NotImplemented", code(err) == "InvalidArgument":
		return "does not implement " + header + " on PUT", nil
	default:
		return "", err
	}
}

// probeMet sends a PUT whose If-Match holds.
func (s *Storage) probeMet(ctx context.Context, name string, version store.Version) (accepted bool, err error) {
	if _, err = s.putIf(ctx, name, version, []byte(name)); !conditionFailed(err) {
		return err == nil, err
	}
	// Under some kinds of encryption each PUT has a new ETag, so a repeated one
	// is rightly refused.
	head, err := s.client.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &s.bucket, Key: s.key(name)})
	return err == nil && unquote(aws.ToString(head.ETag)) != unquote(string(version)), err
}

// sweepProbes removes the probes of writers that died. A failure costs a few
// bytes of storage, and must not fail the write.
func (s *Storage) sweepProbes(ctx context.Context) {
	probes, err := s.listStartingWith(ctx, probePrefix)
	if status(err) == http.StatusBadRequest { // a directory bucket lists only whole folders
		probes, _ = s.listStartingWith(ctx, "")
	}
	for _, probe := range probes {
		ours := strings.HasPrefix(probe.Name, probePrefix) &&
			len(probe.Name) == len(probePrefix+rand.Text()) && probe.SizeBytes == int64(len(probe.Name))
		if ours && time.Since(probe.ModTime) > abandonedProbeAge {
			_ = s.remove(ctx, probe.Name)
		}
	}
}

// tidyContext is for undoing a write, which is still worth a short try once the
// caller has given up.
func tidyContext(ctx context.Context) (context.Context, context.CancelFunc) {
	const limit = 5 * time.Second
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}
