package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/schollz/progressbar/v3"

	"github.com/skipstone/skipstone/internal/render"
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

// Handle prints "warning: message (key: value; ...): error".
func (h *warningHandler) Handle(_ context.Context, r slog.Record) error {
	attrs := slices.AppendSeq(slices.Clone(h.attrs), r.Attrs)
	var cause string
	if i := slices.IndexFunc(attrs, func(attr slog.Attr) bool { return attr.Key == "error" }); i >= 0 {
		cause = attrs[i].Value.Resolve().String()
		attrs = slices.Delete(attrs, i, i+1)
	}

	var details []string
	for _, attr := range attrs {
		value := attr.Value.Resolve().String()
		if attr.Key == "file" && strings.Contains(cause, value) {
			continue // the error names it, as most do
		}
		details = append(details, attr.Key+": "+value)
	}

	line := r.Message
	if len(details) > 0 {
		line += " (" + strings.Join(details, "; ") + ")"
	}
	if cause != "" {
		line += ": " + cause
	}
	h.console.printf("warning: %s", line)
	return nil
}

func (h *warningHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &warningHandler{console: h.console, attrs: slices.Concat(h.attrs, attrs)}
}

func (h *warningHandler) WithGroup(string) slog.Handler { return h }
