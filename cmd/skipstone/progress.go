package main

import (
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/skipstone/skipstone/segment"
)

// progressDelay keeps quick work from flashing a bar.
const progressDelay = 250 * time.Millisecond

// progress is a bar on stderr. It shows only on a terminal, and only once the
// work has lasted a moment. It is safe for concurrent use.
type progress struct {
	console *console
	label   string
	inBytes bool
	began   time.Time

	// The console's mutex guards these.
	bar   *progressbar.ProgressBar // nil until it shows
	ended bool
}

// progress starts a bar that counts things. The caller ends it with finish.
func (a *app) progress(label string) *progress {
	return &progress{console: a.stderr, label: label, began: time.Now()}
}

// byteProgress starts a bar that counts bytes.
func (a *app) byteProgress(label string) *progress {
	p := a.progress(label)
	p.inBytes = true
	return p
}

// update moves the bar. A total of zero or less is unknown.
func (p *progress) update(done, total int64) {
	if !p.console.terminal || time.Since(p.began) < progressDelay {
		return
	}
	p.console.mu.Lock()
	defer p.console.mu.Unlock()
	if p.ended {
		return
	}

	switch {
	case p.bar == nil:
		p.bar = p.newBar(total)
		p.console.bar = p.bar
	case total > 0 && total != p.bar.GetMax64():
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(done)
}

func (p *progress) newBar(total int64) *progressbar.ProgressBar {
	if total <= 0 {
		total = -1 // for which the library draws a spinner
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(p.console.out),
		progressbar.OptionSetDescription(p.label),
		progressbar.OptionSetWidth(20),
		progressbar.OptionShowCount(),
		progressbar.OptionShowBytes(p.inBytes),
		progressbar.OptionUseIECUnits(true),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // no goroutine that draws behind the lock
		progressbar.OptionClearOnFinish())
}

// follow returns a source that moves the bar as its records are read.
func (p *progress) follow(source segment.Source, total int64) *followedSource {
	return &followedSource{Source: source, bar: p, total: total}
}

type followedSource struct {
	segment.Source
	bar         *progress
	done, total int64
}

func (s *followedSource) Next() bool {
	if !s.Source.Next() {
		return false
	}
	s.done++
	if s.done%1024 == 0 { // a look at the clock for each record would be slow
		s.bar.update(s.done, s.total)
	}
	return true
}

// finish takes the bar off the screen. It may be called again.
func (p *progress) finish() {
	p.console.mu.Lock()
	defer p.console.mu.Unlock()
	if p.bar != nil && !p.ended {
		_ = p.bar.Clear()
		p.console.bar = nil
	}
	p.ended = true
}
