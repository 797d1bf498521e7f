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

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/storage"
)

// A server that does not know If-Match or If-None-Match accepts every PUT, and
// two writers would then overwrite each other's commits without any error. So
// the conditions are tried first, on an object of no value.
const (
	probePrefix = "PROBE-"
	// abandonedProbeAge is the age at which a probe's writer must have died.
	abandonedProbeAge = time.Hour
	// strangeVersion has the form of an ETag, but belongs to no known body.
	strangeVersion = `"0123456789abcdef0123456789abcdef"`
)

// conditionCheck remembers the server's verdict, once there is one.
type conditionCheck struct {
	passed  atomic.Bool
	turn    chan struct{} // a lock that a caller can give up waiting for
	refusal error         // set if the server is unsafe; guarded by turn
	// unquoted is for servers, such as Ceph's, on which If-Match holds only for
	// an ETag without its quotes. It is fixed before passed is set.
	unquoted bool
}

// flawError says how a server mishandles conditions, as in "ignores If-Match on PUT".
// Unlike any other failure of the probe, it is a verdict, and is final.
type flawError string

func (e flawError) Error() string { return "the server " + string(e) }

// checkWritable probes the server, unless there is a verdict already.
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
	if c.passed.Load() {
		return nil
	}
	if c.refusal != nil {
		return c.refusal
	}

	name := newProbeName()
	err := s.probe(ctx, name)
	if flaw, isVerdict := errors.AsType[flawError](err); isVerdict {
		cause := fmt.Errorf("%w: %w, so commits would not be safe; it can only be read", errors.ErrUnsupported, flaw)
		c.refusal = fault.IO(s.String(), fault.NoOffset, cause)
		return c.refusal
	}
	if err != nil {
		return s.failure(name, fault.NoOffset, err)
	}
	c.passed.Store(true)
	s.sweepProbes(ctx)
	return nil
}

func newProbeName() string { return probePrefix + rand.Text() }

// probe returns a flawError if the server mishandles conditions. Every step gives
// the same verdict when the SDK repeats it after a lost reply.
func (s *Storage) probe(ctx context.Context, name string) error {
	version, err := s.put(ctx, s.putInput(name, []byte(name)))
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := tidyContext(ctx)
		defer cancel()
		_ = s.remove(ctx, name) // else a later sweep does
	}()

	if err := s.probeUnmet(ctx, name, "If-None-Match", ""); err != nil {
		return err
	}
	for _, unquoted := range []bool{false, true} {
		s.conditions.unquoted = unquoted
		if err := s.probeUnmet(ctx, name, "If-Match", strangeVersion); err != nil {
			return err
		}
		accepted, err := s.probeMet(ctx, name, version)
		if err != nil {
			return err
		}
		if accepted {
			return nil
		}
	}
	return flawError("refuses a PUT whose If-Match holds")
}

// probeUnmet sends a PUT whose condition does not hold, and wants it refused for that reason.
func (s *Storage) probeUnmet(ctx context.Context, name, header string, old storage.Version) error {
	_, err := s.putIf(ctx, name, old, []byte(name))
	switch {
	case err == nil:
		return flawError("ignores " + header + " on PUT")
	case conditionFailed(err):
		return nil
	case status(err) == http.StatusNotImplemented, code(err) == "NotImplemented", code(err) == "InvalidArgument":
		return flawError("does not implement " + header + " on PUT")
	}
	return err
}

// probeMet sends a PUT whose If-Match holds.
func (s *Storage) probeMet(ctx context.Context, name string, version storage.Version) (accepted bool, err error) {
	_, err = s.putIf(ctx, name, version, []byte(name))
	if err == nil {
		return true, nil
	}
	if !conditionFailed(err) {
		return false, err
	}

	// Under some kinds of encryption each PUT has a new ETag, so a repeated one
	// is rightly refused. The ETag then shows that the first was accepted.
	head, err := s.head(ctx, name)
	if err != nil {
		return false, err
	}
	return unquote(aws.ToString(head.ETag)) != unquote(string(version)), nil
}

// sweepProbes removes the probes of writers that died. A failure costs a few
// bytes of storage, and must not fail the write.
func (s *Storage) sweepProbes(ctx context.Context) {
	probes, err := s.listStartingWith(ctx, probePrefix)
	if status(err) == http.StatusBadRequest { // a directory bucket lists only whole folders
		probes, _ = s.listStartingWith(ctx, "")
	}
	for _, probe := range probes {
		if isProbe(probe) && time.Since(probe.ModTime) > abandonedProbeAge {
			_ = s.remove(ctx, probe.Name)
		}
	}
}

// isProbe tells a probe, whose body is its name, from a user's file.
func isProbe(file storage.FileInfo) bool {
	return strings.HasPrefix(file.Name, probePrefix) &&
		len(file.Name) == len(newProbeName()) &&
		file.SizeBytes == int64(len(file.Name))
}

// tidyContext is for undoing a write, which is still worth a short try once the
// caller has given up.
func tidyContext(ctx context.Context) (context.Context, context.CancelFunc) {
	const limit = 5 * time.Second
	return context.WithTimeout(context.WithoutCancel(ctx), limit)
}
