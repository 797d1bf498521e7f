package crowdtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/lookup/store"
)

// A writer's commit n sets its keys "head", "kept/n" and "brief/n" to n, and deletes
// "brief/n-1". So its head says what every other key must be, and a commit that is
// lost, torn or applied twice shows. Each try also sets a key of its own.

const (
	writersPerProcess = 16
	staleness         = 10 * time.Millisecond
)

var errInjected = errors.New("injected failure")

func runChild(t *testing.T, role string, storage store.Storage) {
	// What is printed, and is no report, fails the test.
	opts := store.Options{Logger: slog.New(slog.NewTextHandler(damageReporter{}, nil))}
	number, notWriter := strconv.Atoi(role)
	switch {
	case role == strictReader:
		opts.Strict = true
	case role == boundedReader:
		opts.MaxStaleness, opts.FilterCacheBytes = staleness, 1<<20
	case number%3 == 2:
		opts.SegmentKeys = 2 // so its batches are several segments each
	}
	if notWriter != nil {
		s, err := store.Open(t.Context(), storage, opts)
		storagetest.Must(t, err)
		readAcknowledged(t, s, opts.MaxStaleness)
		return
	}

	faults := faultInjector{armed: make(chan struct{})}
	s, err := store.Open(t.Context(), storagetest.Intercept(storage, faults.hook), opts)
	storagetest.Must(t, err)
	close(faults.armed)
	for i := range writersPerProcess {
		go writeForever(t.Context(), s, fmt.Sprint(role, ".", i))
	}
	go maintainForever(t.Context(), s)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1) // the parent has died
}

// damageReporter ends the process at a warning of damage, since the store has none.
type damageReporter struct{}

func (damageReporter) Write(line []byte) (int, error) {
	if strings.Contains(string(line), store.ErrDamaged.Error()) {
		fmt.Printf("a warning: %s", line)
		os.Exit(1)
	}
	return len(line), nil
}

// faultInjector fails a few calls, before or after they take effect, and pauses others.
type faultInjector struct{ armed chan struct{} }

func (f faultInjector) hook(call *storagetest.Call) error {
	select {
	case <-f.armed:
	default:
		return call.Do()
	}
	switch rand.N(200) {
	case 0:
		if call.Op != storagetest.Close {
			return errInjected
		}
	case 1:
		if call.Op != storagetest.Open && call.Op != storagetest.Create { // which would leak their files
			return errors.Join(call.Do(), errInjected)
		}
	case 2:
		time.Sleep(rand.N(300 * time.Millisecond))
	}
	return call.Do()
}

func writerKey(name, kind string, n int) []byte { return fmt.Appendf(nil, "%s/%s/%d", name, kind, n) }

// writeForever takes a new name after an unknown outcome, since that commit may yet take effect.
func writeForever(ctx context.Context, s *store.Store, name string) {
	n := 1
	for try := 0; ; try++ {
		tryKey := writerKey(name, "try", try)
		info, err := commit(ctx, s, name, n, tryKey)
		switch {
		case err == nil:
			fmt.Println("committed", name, n, info.Generation)
			n++
		case errors.Is(err, store.ErrCommitUnknown):
			name, n = name+"'", 1
		case errors.Is(err, errInjected), errors.Is(err, store.ErrConflict), errors.Is(err, context.DeadlineExceeded):
			fmt.Printf("refused %s\n", tryKey)
		default:
			fmt.Println("a commit failed:", err)
		}
	}
}

// commit gives up early now and then.
func commit(ctx context.Context, s *store.Store, name string, n int, tryKey []byte) (store.CommitInfo, error) {
	batch := s.NewBatch(ctx)
	value := []byte(strconv.Itoa(n))
	// A batch keeps its first error for Commit.
	_ = batch.Set(writerKey(name, "head", 0), value)
	_ = batch.Set(writerKey(name, "kept", n), value)
	_ = batch.Set(writerKey(name, "brief", n), value)
	_ = batch.Delete(writerKey(name, "brief", n-1))
	_ = batch.Set(tryKey, value)
	if rand.N(40) == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, rand.N(30*time.Millisecond))
		defer cancel()
	}
	return batch.Commit(ctx)
}

// maintainForever merges, and cleans up with no grace, which fails other commits.
func maintainForever(ctx context.Context, s *store.Store) {
	for {
		time.Sleep(rand.N(400 * time.Millisecond))
		var err error
		if rand.N(3) == 0 {
			_, err = s.Clean(ctx, store.CleanOptions{Grace: -1})
		} else {
			_, err = s.Compact(ctx, store.CompactOptions{Tiered: true})
		}
		if errors.Is(err, store.ErrDamaged) {
			fmt.Println("upkeep failed:", err)
		}
	}
}

func readAcknowledged(t *testing.T, s *store.Store, wait time.Duration) {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		var name string
		var n int
		_, err := fmt.Sscan(lines.Text(), &name, &n)
		storagetest.Must(t, err)
		time.Sleep(wait)
		storagetest.Must(t, checkWriter(t.Context(), s, name, n))
	}
}

// checkWriter reads all of a writer's keys in one generation.
func checkWriter(ctx context.Context, s *store.Store, name string, acknowledged int) error {
	keys := [][]byte{writerKey(name, "head", 0)}
	for n := 1; n <= acknowledged+10; n++ {
		keys = append(keys, writerKey(name, "kept", n), writerKey(name, "brief", n))
	}
	results, err := s.MultiGet(ctx, keys)
	if err != nil {
		return err
	}
	head, _ := strconv.Atoi(string(results[0].Value))
	if head < acknowledged {
		return fmt.Errorf("%s acknowledged commit %d, and the store has only %d", name, acknowledged, head)
	}
	for i, got := range results[1:] {
		n, brief := i/2+1, i%2 == 1
		want := n == head || (n < head && !brief)
		if got.Found != want || (want && string(got.Value) != strconv.Itoa(n)) {
			return fmt.Errorf("at commit %d, %s is %q (found: %v)", head, keys[i+1], got.Value, got.Found)
		}
	}
	return nil
}
