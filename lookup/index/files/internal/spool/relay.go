package spool

import (
	"context"
	"sync"
)

// Relay runs numbered jobs on several goroutines, and gives their records to the
// caller's goroutine in the order of the jobs, as soon as that order allows. Jobs
// that are ahead wait when the memory is full.
type Relay struct {
	Workers     int
	MemoryBytes int
	// MayStopEarly keeps jobs from starting far ahead: at first only one runs.
	MayStopEarly bool

	// Produce does one job. It must return soon after ctx has ended.
	Produce func(ctx context.Context, job int, w *Writer)
	// Consume takes a record, which is valid during the call.
	Consume func(job int, record []byte) error
	// Finish follows the last record of a job, and sees all that Produce did.
	Finish func(job int) error
}

// relayRun is the state of one Run.
type relayRun struct {
	Relay
	ctx context.Context

	mu        sync.Mutex
	produced  sync.Cond // the head has records, or has ended
	consumed  sync.Cond // there is room, or another job is the head
	jobs      []jobState
	head      int // the job that is being consumed
	next      int // the first job that no worker has taken
	heldBytes int
}

type jobState struct {
	records []byte
	ended   bool
}

// Run does jobs 0 to n−1, until ctx ends or the consumer fails. No job outlives it.
func (r Relay) Run(ctx context.Context, n int) error {
	ctx, cancel := context.WithCancel(ctx)
	run := &relayRun{Relay: r, ctx: ctx, jobs: make([]jobState, n)}
	run.produced.L, run.consumed.L = &run.mu, &run.mu
	context.AfterFunc(ctx, run.wakeAll)

	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	for range min(r.Workers, n) {
		workers.Go(run.work)
	}

	for job := range n {
		if err := run.consumeJob(job); err != nil {
			return err
		}
	}
	return nil
}

func (r *relayRun) wakeAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.produced.Broadcast()
	r.consumed.Broadcast()
}

func (r *relayRun) work() {
	for {
		job, ok := r.takeJob()
		if !ok {
			return
		}
		w := &Writer{run: r, job: job}
		r.Produce(r.ctx, job, w)
		w.Flush()

		r.mu.Lock()
		r.jobs[job].ended = true
		r.signalIfHead(job)
		r.mu.Unlock()
	}
}

func (r *relayRun) signalIfHead(job int) {
	if job == r.head {
		r.produced.Signal()
	}
}

func (r *relayRun) takeJob() (int, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.MayStopEarly && r.next > 2*r.head && r.next < len(r.jobs) && r.ctx.Err() == nil {
		r.consumed.Wait()
	}
	if r.next == len(r.jobs) || r.ctx.Err() != nil {
		return 0, false
	}
	r.next++
	return r.next - 1, true
}

func (r *relayRun) consumeJob(job int) error {
	for {
		taken := r.takeRecords(job)
		if err := r.ctx.Err(); err != nil { // the job may have been cut short
			return err
		}
		for rest := taken.records; len(rest) > 0; {
			var record []byte
			record, rest = cutRecord(rest)
			if err := r.Consume(job, record); err != nil {
				return err
			}
		}
		if taken.ended {
			return r.Finish(job)
		}
	}
}

// takeRecords makes a job the head, and waits until it has something to tell.
func (r *relayRun) takeRecords(job int) jobState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.head != job {
		r.head = job
		r.consumed.Broadcast()
	}
	state := &r.jobs[job]
	for len(state.records) == 0 && !state.ended && r.ctx.Err() == nil {
		r.produced.Wait()
	}

	taken := *state
	state.records = nil
	r.heldBytes -= len(taken.records)
	r.consumed.Broadcast()
	return taken
}

// A Writer hands on its first records one by one, so that a rare match is seen at
// once, and later ones in batches, so that many cost little.
const (
	promptRecords = 16
	batchBytes    = 32 << 10
)

// Writer takes the records of one job.
type Writer struct {
	run     *relayRun
	job     int
	records int
	batch   []byte
}

// Add copies a record. It may wait for the consumer.
func (w *Writer) Add(record []byte) {
	w.batch = appendRecord(w.batch, record)
	w.records++
	if w.records <= promptRecords || len(w.batch) >= batchBytes {
		w.Flush()
	}
}

// Flush hands on the records so far. It may wait for the consumer.
func (w *Writer) Flush() {
	if len(w.batch) == 0 {
		return
	}
	r := w.run
	r.mu.Lock()
	defer r.mu.Unlock()

	// The head never waits for memory that only later jobs hold.
	state := &r.jobs[w.job]
	for r.heldBytes >= r.MemoryBytes && (w.job != r.head || len(state.records) > 0) && r.ctx.Err() == nil {
		r.consumed.Wait()
	}
	if r.ctx.Err() == nil {
		state.records = append(state.records, w.batch...)
		r.heldBytes += len(w.batch)
		r.signalIfHead(w.job)
	}
	w.batch = w.batch[:0]
}
