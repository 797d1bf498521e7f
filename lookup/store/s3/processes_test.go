package s3_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/s3test"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
	"github.com/skipstone/skipstone/lookup/store/s3"
)

// A writer's commit n sets its keys "head", "kept/n" and "brief/n" to n, and
// deletes "brief/n-1", in two segments. So its head says what every other key
// must be, and a commit that is lost, torn or applied twice shows.

const (
	roleVariable = "SKIPSTONE_TEST_ROLE"
	staleness    = 30 * time.Millisecond
)

func TestKilledWritersLoseNoCommit(t *testing.T) {
	t.Parallel()
	wantKills, wantCommits := 12, 60
	if testenv.Long() {
		wantKills = 200
	}
	endpoint, prefix := server.Endpoint(t), s3test.NewPrefix()
	start := func(role string) *exec.Cmd {
		cmd := exec.Command(os.Args[0], "-test.run=^TestChildProcess$")
		cmd.Env = append(os.Environ(), roleVariable+"="+strings.Join([]string{role, endpoint, prefix}, " "))
		s3test.EndWithParent(cmd)
		return cmd
	}

	// Clean would keep the files of a writer that was killed as it created the store.
	_, err := openOn(t, connect(t, endpoint, prefix, s3.Options{}), store.Options{Create: true}).NewBatch(t.Context()).Commit(t.Context())
	must(t, err)

	var readers []*exec.Cmd
	var feeds []io.WriteCloser
	for _, role := range []string{"strict", "bounded"} {
		cmd := start(role)
		feed, err := cmd.StdinPipe()
		must(t, err)
		cmd.Stdout = new(bytes.Buffer)
		cmd.Stderr = cmd.Stdout
		must(t, cmd.Start())
		readers, feeds = append(readers, cmd), append(feeds, feed)
	}

	var mu sync.Mutex
	acknowledged := map[string]int{} // by writer
	commits, deadline := 0, time.Now().Add(8*time.Minute)
	nextWriter := func() string {
		mu.Lock()
		defer mu.Unlock()
		enough := len(acknowledged) >= wantKills && commits >= wantCommits
		if enough || t.Failed() || time.Now().After(deadline) {
			return ""
		}
		name := fmt.Sprint("writer", len(acknowledged))
		acknowledged[name] = 0
		return name
	}
	var slots sync.WaitGroup
	for range 3 {
		slots.Go(func() {
			for name := nextWriter(); name != ""; name = nextWriter() {
				runUntilKilled(t, start(name), func(n int) {
					mu.Lock()
					defer mu.Unlock()
					acknowledged[name] = n
					commits++
					for _, feed := range feeds {
						fmt.Fprintln(feed, name, n)
					}
				})
			}
		})
	}
	slots.Wait()
	for i, cmd := range readers {
		if err := errors.Join(feeds[i].Close(), cmd.Wait()); err != nil {
			t.Errorf("reader %d: %v\n%s", i, err, cmd.Stdout)
		}
	}

	storage := connect(t, endpoint, prefix, s3.Options{})
	s := openOn(t, storage, store.Options{Strict: true})
	_, err = s.Clean(t.Context(), store.CleanOptions{Grace: -1})
	must(t, err)
	for name, n := range acknowledged {
		must(t, checkWriter(t.Context(), s, name, n))
	}
	if files, err := storage.List(t.Context(), "segments"); err != nil || len(files) != len(s.Segments()) {
		t.Errorf("Clean left %d files for %d segments; error %v", len(files), len(s.Segments()), err)
	}
	if commits < wantCommits {
		t.Errorf("only %d commits were acknowledged", commits)
	}
	t.Logf("%d writers killed, %d commits acknowledged, generation %d", len(acknowledged), commits, s.Generation())
}

// runUntilKilled reports each commit that a writer acknowledges.
func runUntilKilled(t *testing.T, cmd *exec.Cmd, acknowledge func(n int)) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Error(err)
		return
	}
	killer := time.AfterFunc(rand.N(2*time.Second), func() { _ = cmd.Process.Kill() })
	var other []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if n, err := strconv.Atoi(lines.Text()); err == nil {
			acknowledge(n)
		} else {
			other = append(other, lines.Text())
		}
	}
	_ = cmd.Wait()
	if endedByItself := killer.Stop(); endedByItself || len(other) > 0 {
		t.Errorf("a writer failed: %s\n%s", strings.Join(other, "\n"), &complaints)
	}
}

// TestChildProcess is the body of the other processes.
func TestChildProcess(t *testing.T) {
	args := strings.Fields(os.Getenv(roleVariable))
	if len(args) != 3 {
		return
	}
	role, storage := args[0], connect(t, args[1], args[2], s3.Options{})
	switch role {
	case "strict":
		readAcknowledged(t, openOn(t, storage, store.Options{Create: true, Strict: true}), 0)
	case "bounded":
		readAcknowledged(t, openOn(t, storage, store.Options{Create: true, MaxStaleness: staleness}), staleness)
	default:
		writeForever(t, openOn(t, storage, store.Options{Create: true, SegmentKeys: 2}), role)
	}
}

func writeForever(t *testing.T, s *store.Store, name string) {
	ctx := t.Context()
	for n := 1; ; {
		batch, value := s.NewBatch(ctx), []byte(strconv.Itoa(n))
		// A batch keeps its first error for Commit.
		_ = batch.Set(writerKey(name, "head", 0), value)
		_ = batch.Set(writerKey(name, "kept", n), value)
		_ = batch.Set(writerKey(name, "brief", n), value)
		_ = batch.Delete(writerKey(name, "brief", n-1))
		_, err := batch.Commit(ctx)
		if err == nil {
			fmt.Println(n)
			n++
			switch rand.N(8) {
			case 0, 1:
				_, err = s.Compact(ctx, store.CompactOptions{Tiered: true})
			case 2:
				_, err = s.Clean(ctx, store.CleanOptions{Grace: -1})
			}
		}
		if !errors.Is(err, store.ErrConflict) {
			must(t, err)
		}
	}
}

func writerKey(name, kind string, n int) []byte { return fmt.Appendf(nil, "%s/%s/%d", name, kind, n) }

func readAcknowledged(t *testing.T, s *store.Store, wait time.Duration) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var name string
		var n int
		_, err := fmt.Sscan(lines.Text(), &name, &n)
		must(t, err)
		time.Sleep(wait)
		must(t, checkWriter(t.Context(), s, name, n))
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
