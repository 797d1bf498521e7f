package files_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/bench/duel"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

const (
	scaleFileKeys = 100_000
	// stepVariable makes the test binary run one step, whose memory is then its own.
	stepVariable = "SKIPSTONE_BENCH_STEP"
)

// cost is what a step took.
type cost struct {
	Wall, CPU time.Duration
	PeakBytes int64
}

// BenchmarkScale really builds an index of files of 100,000 keys, in one commit,
// and then opens it for one lookup in new processes. Under SKIPSTONE_LONG=1 it goes
// on to a billion keys, which take 20 GB of disk. Run it with -benchtime 1x.
func BenchmarkScale(b *testing.B) {
	for _, files := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprintf("files=%d", files), func(b *testing.B) {
			if (files > 100 && testing.Short()) || (files > 1000 && !testenv.Long()) {
				b.Skip("its data is too large")
			}
			for b.Loop() {
				dir := b.TempDir()
				reportBuilding(b, dir, files)
				reportLookups(b, dir, files)
			}
			duel.HideTime(b)
		})
	}
}

func reportBuilding(b *testing.B, dir string, files int) {
	keys := float64(files) * scaleFileKeys
	built := runStep(b, "build", dir, files)
	b.ReportMetric(float64(built.Wall)/keys, "build-ns/key")
	b.ReportMetric(float64(built.CPU)/keys, "build-cpu-ns/key")
	b.ReportMetric(float64(built.PeakBytes)/(1<<20), "build-MiB")

	x, err := index.Open(b.Context(), store.Dir(dir), index.Options{FilterCacheBytes: 1})
	duel.Must(b, err)
	reportSize(b, x.Stats())
	duel.Must(b, x.Close())
}

func reportLookups(b *testing.B, dir string, files int) {
	var wallMs, cpuMs, peakMiB duel.Samples
	for range 21 {
		c := runStep(b, "lookup", dir, files)
		wallMs = append(wallMs, c.Wall.Seconds()*1000)
		cpuMs = append(cpuMs, c.CPU.Seconds()*1000)
		peakMiB = append(peakMiB, float64(c.PeakBytes)/(1<<20))
	}
	b.ReportMetric(cpuMs.Median(), "lookup-process-cpu-ms")
	b.ReportMetric(wallMs.Median(), "open-and-lookup-ms")
	b.ReportMetric(peakMiB.Quantile(1), "lookup-MiB")
}

// runStep runs this test binary again, which TestMain then makes carry out one step.
func runStep(b *testing.B, step, dir string, files int) (c cost) {
	child := exec.CommandContext(b.Context(), os.Args[0], dir, strconv.Itoa(files))
	child.Env = append(os.Environ(), stepVariable+"="+step)
	child.Stderr = os.Stderr
	out, err := child.Output()
	duel.Must(b, err)
	duel.Must(b, json.Unmarshal(out, &c))
	c.CPU = child.ProcessState.UserTime() + child.ProcessState.SystemTime()
	return c
}

func TestMain(m *testing.M) {
	step := os.Getenv(stepVariable)
	if step == "" {
		os.Exit(m.Run())
	}
	n, err := strconv.Atoi(os.Args[2])
	check(err)
	ctx := context.Background()
	files := filesOf(slices.Repeat([]int{scaleFileKeys}, n))
	list := listOf(files) // off the clock: a host has its list already

	began := time.Now()
	if step == "build" {
		check(build(ctx, os.Args[1], files, n))
	} else {
		check(lookUpOne(ctx, os.Args[1], list))
	}
	check(json.NewEncoder(os.Stdout).Encode(cost{Wall: time.Since(began), PeakBytes: peakBytes()}))
}

func lookUpOne(ctx context.Context, dir string, files []index.File) error {
	x, err := index.Open(ctx, store.Dir(dir), index.Options{FilterCacheBytes: 32 << 20})
	if err != nil {
		return err
	}
	view, err := x.View(files)
	if err != nil {
		return err
	}
	key := uint64(time.Now().UnixNano()) % (uint64(len(files)) * scaleFileKeys)
	found, err := view.AppendCandidates(ctx, nil, workload.Key(nil, key))
	if err != nil {
		return err
	}
	if len(found) > 3 || !slices.Contains(found, index.Candidate{File: int(key / scaleFileKeys)}) {
		return fmt.Errorf("key %d has the candidates %v", key, found)
	}
	return nil
}

// peakBytes returns this process's peak resident memory. getrusage would count its parent's too.
func peakBytes() (n int64) {
	status, err := os.ReadFile("/proc/self/status")
	check(err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &n)
	check(err)
	return n << 10
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
