package parallel

import "sync"

// Progress adds up work from several goroutines, and reports it in order.
type Progress struct {
	mu          sync.Mutex
	report      func(done, total int64)
	done, total int64
}

// NewProgress returns a Progress that calls report, one call at a time, after each
// Add. A nil report is never called.
func NewProgress(report func(done, total int64), total int64) *Progress {
	return &Progress{report: report, total: total}
}

// Add notes that n more is done.
func (p *Progress) Add(n int64) {
	if p.report == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += n
	p.report(p.done, p.total)
}
