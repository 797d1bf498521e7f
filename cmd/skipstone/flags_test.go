package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

func TestPercentagesAreExact(t *testing.T) {
	for text, want := range map[string]float64{"0.01": 0.01, "1%": 0.01, "0.07%": 0.0007, "1e-10 %": 1e-12} {
		if got, err := parseFraction(text); got != want || err != nil {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "%", "0,1%", "NaN", "inf%"} {
		if got, err := parseFraction(text); err == nil {
			t.Errorf("%q passes for %v", text, got)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]uint64{"64MiB": 64 << 20, "1.5 GB": 1.5e9, "100": 100, "1,5GiB": 0, "0": 0, "-1": 0, "lots": 0} {
		var got uint64
		if err := positiveBytes(&got)(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func TestExitCodes(t *testing.T) {
	interrupted, cancel := context.WithCancelCause(t.Context())
	cancel(exitSignal + 2)
	for _, c := range []struct {
		ctx  context.Context
		err  error
		want int
	}{
		{t.Context(), exitAbsent, 1},
		{t.Context(), fault.Invalid("bad"), 2},
		{t.Context(), fault.Damaged("f", 0, "bad"), 3},
		{t.Context(), fault.IO("f", 0, fs.ErrPermission), 4},
		{t.Context(), fault.IO("f", 0, os.NewSyscallError("write", syscall.EPIPE)), 4},
		{t.Context(), store.ErrNoStore, 4},
		{t.Context(), store.ErrConflict, 4},
		{t.Context(), fault.Newer("f", 0, "manifest", 2, 1), 5},
		{t.Context(), errors.Join(fault.Damaged("f", 0, "bad"), store.ErrCommitUnknown), 6},
		{interrupted, fmt.Errorf("%w: %w", store.ErrCommitUnknown, context.Canceled), 6},
		{interrupted, context.Canceled, 130},
		{interrupted, nil, 0},
	} {
		a := &app{stderr: &console{out: new(strings.Builder)}}
		if got := a.report(c.ctx, c.err); int(got) != c.want {
			t.Errorf("%v: exit code %d, want %d", c.err, int(got), c.want)
		}
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, c := range newApp().commands() {
		if c.Short == "" || !strings.Contains(c.Example, "skipstone "+c.Name()) {
			t.Errorf("the help of %s lacks a summary or an example", c.Name())
		}
	}
}
