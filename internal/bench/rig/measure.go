package rig

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/bench/pagecache"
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

// Result describes one engine's run over a list of lookups.
type Result struct {
	// Lookups is how many were made, from the start of the list.
	Lookups int
	// MeanNs, P50 and P99 are the time of one lookup.
	MeanNs   float64
	P50, P99 time.Duration

	// Reads, BytesRead and Requests are the I/O of the lookups, without start-up.
	Reads, BytesRead, Requests uint64
	// Opens counts the files of records that were opened, at start-up too.
	Opens   uint64
	Filters Filters

	// Startup and StartupRequests are what Engine.Open took.
	Startup         time.Duration
	StartupRequests uint64

	// NotCold says why Conditions.Cold could not be met.
	NotCold error
}

const (
	// A pass that is shorter than this is at the mercy of one interruption, and
	// of the first touch of the process's memory.
	shortPass = 500 * time.Millisecond

	// These bound the passes that are timed in bulk.
	maxRepeats  = 5
	repeatLimit = 250 * time.Millisecond
)

// Measure times lookups, of which there is at least one, and checks every answer.
//
// It makes several passes over them, each on a fresh session:
//
//  1. One reads the clock around each lookup. It gives the counts, the percentiles
//     and, as a rule, the mean.
//  2. If that pass was short, it served as a warm-up, and is made again.
//  3. If it was short, or the clock was more than a hundredth of it, a few more
//     read the clock once for hundreds of lookups. Their median gives the mean.
func Measure(ctx context.Context, engine Engine, lookups []Lookup, c Conditions) (Result, error) {
	m := measurement{engine: engine, conditions: c}
	result, total, err := m.timeSingly(ctx, lookups)
	if err != nil {
		return Result{}, err
	}

	short := total < shortPass && result.Lookups == len(lookups)
	if short {
		result, total, err = m.timeSingly(ctx, lookups)
		if err != nil {
			return Result{}, err
		}
	}

	clockMatters := total < 100*clockCost()*time.Duration(result.Lookups)
	if short || clockMatters {
		total, err = m.timeInBulk(ctx, lookups[:result.Lookups])
		if err != nil {
			return Result{}, err
		}
	}

	result.MeanNs = float64(total) / float64(result.Lookups)
	result.NotCold = m.notCold
	return result, nil
}

// measurement is one call of Measure.
type measurement struct {
	engine     Engine
	conditions Conditions
	notCold    error // from the first pass that could not be made cold
}

// timeSingly makes a pass that times each lookup. It also returns the sum of those times.
func (m *measurement) timeSingly(ctx context.Context, lookups []Lookup) (Result, time.Duration, error) {
	var times []time.Duration
	result, err := m.pass(ctx, func(s Session) (err error) {
		times, err = timeEach(ctx, s, lookups, m.conditions)
		return err
	})
	if err != nil {
		return Result{}, 0, err
	}

	var total time.Duration
	for _, t := range times {
		total += t
	}
	slices.Sort(times)
	result.Lookups = len(times)
	result.P50 = percentile(times, 50)
	result.P99 = percentile(times, 99)
	return result, total, nil
}

// timeInBulk returns the median time of a few passes.
func (m *measurement) timeInBulk(ctx context.Context, lookups []Lookup) (time.Duration, error) {
	var totals []time.Duration
	began := now()
	for range maxRepeats {
		_, err := m.pass(ctx, func(s Session) error {
			total, err := timeBatches(ctx, s, lookups)
			totals = append(totals, total)
			return err
		})
		if err != nil {
			return 0, err
		}
		if now()-began >= repeatLimit {
			break
		}
	}
	slices.Sort(totals)
	return percentile(totals, 50), nil
}

// pass calls run on a fresh session. The result has all but the lookups' number and times.
func (m *measurement) pass(ctx context.Context, run func(Session) error) (result Result, err error) {
	var meter Meter
	requestsAtStart := m.requests()
	began := now()
	session, err := m.engine.Open(ctx, &meter)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	result.Startup = now() - began
	requestsWhenOpen := m.requests()
	result.StartupRequests = requestsWhenOpen - requestsAtStart

	if m.conditions.Cold {
		m.dropPageCache()
	}
	runtime.GC() // so that no engine collects another's garbage
	meter.reads.Store(0)
	meter.bytes.Store(0)
	meter.SetLatency(m.conditions.Latency)
	if err := run(session); err != nil {
		return Result{}, fmt.Errorf("%s: %w", m.engine.Name, err)
	}

	result.Reads = meter.reads.Load()
	result.BytesRead = meter.bytes.Load()
	result.Opens = meter.opens.Load()
	result.Requests = m.requests() - requestsWhenOpen
	result.Filters = session.Filters()
	return result, nil
}

func (m *measurement) requests() uint64 {
	if m.engine.Requests == nil {
		return 0
	}
	return m.engine.Requests()
}

func (m *measurement) dropPageCache() {
	err := errors.New("the store is not a local folder")
	if m.engine.Dir != "" {
		err = pagecache.Drop(m.engine.Dir)
	}
	if m.notCold == nil {
		m.notCold = err
	}
}

// timeEach returns the time of each lookup that it made within the limit.
func timeEach(ctx context.Context, s Session, lookups []Lookup, c Conditions) ([]time.Duration, error) {
	const progressInterval = 100 * time.Millisecond
	times := make([]time.Duration, 0, len(lookups))
	var buffer []byte
	cost := clockCost()
	start := now()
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

// timeBatches returns the time of all the lookups. It stops the clock after each
// batch of them, to check the answers.
func timeBatches(ctx context.Context, s Session, lookups []Lookup) (time.Duration, error) {
	batch := answerBatch{answers: make([]answer, 0, batchLookups), values: make([]byte, 0, 2*batchBytes)}
	var total time.Duration
	for len(lookups) > 0 && ctx.Err() == nil {
		began := now()
		err := batch.fill(ctx, s, lookups)
		total += now() - began
		if err != nil {
			return 0, err
		}

		for i, a := range batch.answers {
			if err := lookups[i].check(batch.values[a.start:a.end], a.found); err != nil {
				return 0, err
			}
		}
		lookups = lookups[len(batch.answers):]
	}
	return total, ctx.Err()
}

// A batch is full at either of these.
const (
	batchLookups = 512
	batchBytes   = 64 << 10
)

// answerBatch holds answers until they are checked.
type answerBatch struct {
	answers []answer
	values  []byte
}

type answer struct {
	found      bool
	start, end int // in answerBatch.values
}

// fill replaces the batch with the answers to as many of the first lookups as it holds.
func (b *answerBatch) fill(ctx context.Context, s Session, lookups []Lookup) error {
	b.answers = b.answers[:0]
	b.values = b.values[:0]
	for _, l := range lookups {
		start := len(b.values)
		grown, found, err := s.AppendGet(ctx, b.values, l.Key)
		if err != nil {
			return err
		}
		if found {
			b.values = grown
		}
		b.answers = append(b.answers, answer{found: found, start: start, end: len(b.values)})
		if len(b.answers) == batchLookups || len(b.values) >= batchBytes {
			break
		}
	}
	return nil
}
