package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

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

func TestANewerStoreIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	runWith(t, "a\n", exitDone, "load", dir, "-")
	path := filepath.Join(dir, "MANIFEST")
	manifest := must(os.ReadFile(path))
	body := manifest[:len(manifest)-8]
	body[4]++ // the version
	if err := os.WriteFile(path, binary.LittleEndian.AppendUint64(body, xxhash.Sum64(body)), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"get", dir, "a"}, {"load", dir, "-"}, {"dump", dir}, {"compact", dir}} {
		runWith(t, "b\n", exitNewerVersion, args...)
	}
}
