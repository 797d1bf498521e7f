package ssttest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/segment"
	"github.com/skipstone/skipstone/segment/sst"
	"github.com/skipstone/skipstone/segment/sst/internal/blocks"
	"github.com/skipstone/skipstone/segment/sst/internal/lsm"
	"github.com/skipstone/skipstone/segment/sst/internal/verify"
)

// VerifyBytes returns the faults of a table.
func VerifyBytes(data []byte) ([]segment.Fault, error) {
	report, err := verify.Table(context.Background(), InMemory(data))
	return report.Faults, err
}

// PartsOf returns the part of each of a table's faults.
func PartsOf(t *testing.T, data []byte) []segment.Part {
	t.Helper()
	faults, err := VerifyBytes(data)
	Check(t, err)
	var parts []segment.Part
	for _, f := range faults {
		parts = append(parts, f.Part)
	}
	return parts
}

// WantSound ends the test if the table has a fault.
func WantSound(t *testing.T, data []byte) {
	t.Helper()
	if faults, err := VerifyBytes(data); len(faults) > 0 || err != nil {
		t.Fatalf("Verify = %v, %v; want nothing", faults, err)
	}
}

// WantUnsupported wants a refusal that has name in it, and is not called damage.
func WantUnsupported(t *testing.T, err error, name string) {
	t.Helper()
	refused := errors.Is(err, errors.ErrUnsupported) && errors.Is(err, sst.ErrInvalid)
	if !refused || errors.Is(err, sst.ErrDamaged) || !strings.Contains(err.Error(), name) {
		t.Errorf("got %v, want a refusal that names %q", err, name)
	}
}

// CheckFlips wants a fault for a flipped bit in each block: in turn at its start,
// middle and end, in its codec and in its checksum.
func CheckFlips(t *testing.T, sound []byte) {
	for i, h := range BlocksOf(t, sound) {
		places := []uint64{0, h.Length / 2, h.Length - 1, h.Length, h.Length + blocks.TrailerBytes - 1}
		at := places[i%len(places)]
		data := bytes.Clone(sound)
		data[h.Offset+at] ^= 1 << (i % 8)
		if faults, err := VerifyBytes(data); len(faults) == 0 || err != nil {
			t.Fatalf("a flip at %d of the block %v gave %v, %v", at, h, faults, err)
		}
	}
}

// FindingLines has a line for each fault and omission.
func FindingLines(report sst.Report) []string {
	var lines []string
	for _, f := range report.Faults {
		lines = append(lines, fmt.Sprintf("damaged: %s: %v", filepath.Base(f.File), f.Err))
	}
	for _, o := range report.NotChecked {
		lines = append(lines, fmt.Sprintf("not checked: %s: %s", filepath.Base(o.File), o.Reason))
	}
	return lines
}

// WantVerdict checks path. It takes a pattern for each of the FindingLines, and so none for a sound target.
func WantVerdict(t *testing.T, path string, patterns ...string) sst.Report {
	t.Helper()
	report, err := sst.Check(t.Context(), path, sst.CheckOptions{})
	lines := FindingLines(report)
	matches := func(line, pattern string) bool { return regexp.MustCompile(pattern).MatchString(line) }
	if err != nil || !slices.EqualFunc(lines, patterns, matches) {
		t.Errorf("got %q and %v, want %q", lines, err, patterns)
	}
	return report
}

// WantNear wants ours within a fraction of theirs, which must not be zero.
func WantNear(t *testing.T, what string, ours, theirs, tolerance float64) {
	t.Helper()
	t.Logf("%s: %.6g against %.6g", what, ours, theirs)
	if theirs == 0 || math.Abs(ours-theirs) > tolerance*theirs {
		t.Errorf("%s differ by more than %g%%", what, 100*tolerance)
	}
}

// WantText wants some line to have that text in it.
func WantText(t *testing.T, lines []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(lines, "\n"), want) {
		t.Errorf("%q lacks %q", lines, want)
	}
}

// CheckTestData checks the tables and databases in the testdata of one of Pebble's
// modules. They are from many of its versions, from RocksDB and from LevelDB, and
// those whose paths match broken are so on purpose.
func CheckTestData(t *testing.T, module string, broken *regexp.Regexp) (healthyCount, brokenCount int) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", module).Output()
	Check(t, err)

	Check(t, filepath.WalkDir(strings.TrimSpace(string(dir)), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, "testdata") || !entry.IsDir() && !lsm.IsTableName(path) {
			return err
		}
		report, err := sst.Check(t.Context(), path, sst.CheckOptions{})
		if errors.Is(err, fs.ErrNotExist) { // a folder of other things
			return nil
		}

		lines := FindingLines(report)
		asExpected := len(report.Faults) == 0
		if broken.MatchString(path) {
			asExpected = len(lines) > 0
			brokenCount++
		} else {
			healthyCount++
		}
		if err != nil || !asExpected {
			t.Errorf("%s: %q, %v", path, lines, err)
		}
		return nil
	}))
	return healthyCount, brokenCount
}
