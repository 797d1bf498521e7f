package rig

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/bench/pagecache"
	"github.com/skipstone/skipstone/internal/fault"
)

// Conditions are what every engine of a comparison runs under.
type Conditions struct {
	// Limit, unless it is zero, ends the lookups early. At least one is made.
	Limit   time.Duration
	Latency time.Duration // added to each read that a lookup makes
	Cold    bool          // drop the files from the page cache first
	// Progress, if set, is called between lookups, off the clock.
	Progress func(done, total int64)
}

// Result describes the first Lookups lookups of the list.
type Result struct {
	Lookups  int
	MeanNs   float64
	P50, P99 time.Duration

	Reads, BytesRead, Requests uint64 // by the lookups
	Opens                      uint64 // start-up included
	Filters                    Filters

	Startup         time.Duration
	StartupRequests uint64

	// NotCold says why Conditions.Cold could not be met.
	NotCold error
}

const (
	// A pass that is shorter than this is at the mercy of one interruption, and
	// of the first touch of the process's memory.
	shortPass = 500 * time.Millisecond

	maxRepeats  = 5
	repeatLimit = 250 * time.Millisecond
)

// Measure runs lookups, of which there is at least one, on a fresh session.
//
// A pass that reads the clock around each lookup gives the counts and the
// percentiles; if it was short, it is made again. If it was short, or the clock
// was more than a hundredth of it, the mean is not its own but the median of
// further passes, which read the clock once for hundreds of lookups. Each pass
// has a fresh session.
func Measure(ctx context.Context, engine Engine, lookups []Lookup, c Conditions) (Result, error) {
	result, total, err := measureEach(ctx, engine, lookups, c)
	short := total < shortPass && result.Lookups == len(lookups)
	if err == nil && short {
		result, total, err = measureEach(ctx, engine, lookups, c)
	}
	if err == nil && (short || total < 100*clockCost()*time.Duration(result.Lookups)) {
		total, err = result.repeat(ctx, engine, lookups[:result.Lookups], c)
	}
	if err != nil {
		return Result{}, err
	}
	result.MeanNs = float64(total) / float64(result.Lookups)
	return result, nil
}

func measureEach(ctx context.Context, engine Engine, lookups []Lookup, c Conditions) (r Result, total time.Duration, err error) {
	var times []time.Duration
	err = r.pass(ctx, engine, c, func(s Session) (err error) {
		times, err = timeEach(ctx, s, lookups, c)
		return err
	})
	if err != nil {
		return r, 0, err
	}
	for _, t := range times {
		total += t
	}
	slices.Sort(times)
	r.Lookups, r.P50, r.P99 = len(times), percentile(times, 50), percentile(times, 99)
	return r, total, nil
}

// repeat returns the median time of a few passes that are timed in bulk.
func (r *Result) repeat(ctx context.Context, engine Engine, lookups []Lookup, c Conditions) (time.Duration, error) {
	var totals []time.Duration
	for began := now(); len(totals) == 0 || len(totals) < maxRepeats && now()-began < repeatLimit; {
		var again Result
		err := again.pass(ctx, engine, c, func(s Session) error {
			total, err := timeTogether(ctx, s, lookups)
			totals = append(totals, total)
			return err
		})
		if err != nil {
			return 0, err
		}
		if r.NotCold == nil {
			r.NotCold = again.NotCold
		}
	}
	slices.Sort(totals)
	return percentile(totals, 50), nil
}

// pass calls run on a fresh session, and records all but the lookups' times.
func (r *Result) pass(ctx context.Context, engine Engine, c Conditions, run func(Session) error) (err error) {
	requests := engine.Requests
	if requests == nil {
		requests = func() uint64 { return 0 }
	}
	var meter Meter
	sent, began := requests(), now()
	session, err := engine.Open(ctx, &meter)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	r.Startup, r.StartupRequests = now()-began, requests()-sent

	if c.Cold && engine.Dir == "" {
		r.NotCold = errors.New("the store is not a local folder")
	} else if c.Cold {
		r.NotCold = pagecache.Drop(engine.Dir)
	}
	runtime.GC() // so that no engine collects another's garbage
	meter.reads.Store(0)
	meter.bytes.Store(0)
	meter.SetLatency(c.Latency)
	if err := run(session); err != nil {
		return fmt.Errorf("%s: %w", engine.Name, err)
	}
	r.Reads, r.BytesRead, r.Opens = meter.reads.Load(), meter.bytes.Load(), meter.opens.Load()
	r.Requests = requests() - sent - r.StartupRequests
	r.Filters = session.Filters()
	return nil
}

func timeEach(ctx context.Context, s Session, lookups []Lookup, c Conditions) ([]time.Duration, error) {
	const progressInterval = 100 * time.Millisecond
	times := make([]time.Duration, 0, len(lookups))
	var buffer []byte
	cost, start := clockCost(), now()
	reported := start
	for _, l := range lookups {
		began := now()
		value, found, err := s.AppendGet(ctx, buffer[:0], l.Key)
		ended := now()
		if err != nil {
			return nil, err
		}
		if found {
			buffer = value
		}
		if err := l.check(value, found); err != nil {
			return nil, err
		}
		times = append(times, max(ended-began-cost, 0))
		if c.Limit > 0 && ended-start >= c.Limit {
			break
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if c.Progress != nil && ended-reported >= progressInterval {
			c.Progress(int64(len(times)), int64(len(lookups)))
			reported = ended
		}
	}
	return times, nil
}

// timeTogether collects a batch of answers, and stops the clock to check them.
func timeTogether(ctx context.Context, s Session, lookups []Lookup) (total time.Duration, err error) {
	const batchLookups, batchBytes = 512, 64 << 10
	var answers [batchLookups]struct {
		start, end int
		found      bool
	}
	values := make([]byte, 0, 2*batchBytes)
	for len(lookups) > 0 && ctx.Err() == nil {
		values = values[:0]
		n, began := 0, now()
		for ; n < min(batchLookups, len(lookups)) && len(values) < batchBytes; n++ {
			answer := &answers[n]
			var grown []byte
			if grown, answer.found, err = s.AppendGet(ctx, values, lookups[n].Key); err != nil {
				return 0, err
			}
			if answer.start = len(values); answer.found {
				values = grown
			}
			answer.end = len(values)
		}
		total += now() - began
		for i, answer := range answers[:n] {
			if err := lookups[i].check(values[answer.start:answer.end], answer.found); err != nil {
				return 0, err
			}
		}
		lookups = lookups[n:]
	}
	return total, ctx.Err()
}

func (l Lookup) check(value []byte, found bool) error {
	var problem string
	switch {
	case found && !l.Found:
		problem = "was found, and was expected to be absent"
	case !found && l.Found:
		problem = "was not found, and was expected to be present"
	case found && xxhash.Sum64(value) != l.valueHash:
		problem = "has another value than was expected"
	default:
		return nil
	}
	return fault.Damaged("", fault.NoOffset, "the answers disagree: key %.200q %s", l.Key, problem)
}
