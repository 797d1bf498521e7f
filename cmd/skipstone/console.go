package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/skipstone/skipstone/internal/render"
	"github.com/skipstone/skipstone/segment"
)

// console is standard error, shared by messages and at most one progress bar.
// It is safe for concurrent use.
type console struct {
	out      io.Writer
	terminal bool

	mu  sync.Mutex
	bar *progressbar.ProgressBar // the one on screen, if any
}

// printf prints a message. Errors quote file names and stored bytes, so it is
// escaped line by line.
func (c *console) printf(format string, args ...any) {
	lines := strings.Split(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n")
	for i, line := range lines {
		lines[i] = render.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	fmt.Fprintf(c.out, "skipstone: %s\n", strings.Join(lines, "\n"))
}

// warnf prints a warning on stderr.
func (a *app) warnf(format string, args ...any) {
	a.logger.Warn(fmt.Sprintf(format, args...))
}

// warningHandler prints the libraries' warnings as plain lines.
type warningHandler struct {
	console *console
	attrs   []slog.Attr
}

func (h *warningHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h *warningHandler) Handle(_ context.Context, r slog.Record) error {
	attrs := slices.AppendSeq(slices.Clone(h.attrs), r.Attrs)
	line, cause := r.Message, ""
	if i := slices.IndexFunc(attrs, func(attr slog.Attr) bool { return attr.Key == "error" }); i >= 0 {
		cause = ": " + attrs[i].Value.Resolve().String()
		attrs = slices.Delete(attrs, i, i+1)
	}
	var details []string
	for _, attr := range attrs {
		// An error usually begins with the file's name.
		if value := attr.Value.Resolve().String(); attr.Key != "file" || !strings.Contains(cause, value) {
			details = append(details, attr.Key+": "+value)
		}
	}
	if len(details) > 0 {
		line += " (" + strings.Join(details, "; ") + ")"
	}
	h.console.printf("warning: %s%s", line, cause)
	return nil
}

func (h *warningHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &warningHandler{h.console, slices.Concat(h.attrs, attrs)}
}

func (h *warningHandler) WithGroup(string) slog.Handler { return h }

// progressDelay keeps quick work from flashing a bar.
const progressDelay = 250 * time.Millisecond

// progress is a bar on stderr. It shows only on a terminal, and only once the
// work has lasted a moment. It is safe for concurrent use.
type progress struct {
	console *console
	label   string
	inBytes bool
	began   time.Time
	bar     *progressbar.ProgressBar
	ended   bool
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
	if total <= 0 {
		total = -1
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.console.out),
			progressbar.OptionSetDescription(p.label),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(),
			progressbar.OptionShowBytes(p.inBytes),
			progressbar.OptionUseIECUnits(true),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), // no goroutine that draws behind the lock
			progressbar.OptionClearOnFinish())
		p.console.bar = p.bar
	} else if total > 0 && total != p.bar.GetMax64() {
		p.bar.ChangeMax64(total)
	}
	_ = p.bar.Set64(done)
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
	if s.done++; s.done%1024 == 0 { // a look at the clock for each record would be slow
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
