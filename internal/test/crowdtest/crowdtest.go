// Package crowdtest shows that a store loses nothing under a crowd: several processes,
// each with many goroutines that commit, whose calls fail and pause at random and which
// are killed, beside processes that read.
package crowdtest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/lookup/store"
)

// A child process is the same test run again, with these in its environment.
const (
	roleVariable  = "SKIPSTONE_TEST_ROLE"
	placeVariable = "SKIPSTONE_TEST_PLACE"
)

const (
	writingProcesses = 3
	strictReader     = "strict"
	boundedReader    = "bounded"
)

// Run must be all that a top-level test does. newPlace returns the address of an
// empty storage, and connect reaches that from any process.
func Run(t *testing.T, newPlace func() string, connect func(place string) store.Storage) {
	if role := os.Getenv(roleVariable); role != "" {
		runChild(t, role, connect(os.Getenv(placeVariable)))
		return
	}
	c := &crowd{t: t, place: newPlace(), wantKills: 9, wantCommits: 500, acknowledged: map[string]int{}}
	if testenv.Long() {
		c.wantKills = 200
	}
	c.deadline = time.Now().Add(8 * time.Minute)

	// Clean would keep the files of a writer that was killed as it created the store.
	s, err := store.Open(t.Context(), connect(c.place), store.Options{Create: true, Strict: true})
	storagetest.Must(t, err)
	defer func() { _ = s.Close() }()
	_, err = s.NewBatch(t.Context()).Commit(t.Context())
	storagetest.Must(t, err)

	c.readers = []*reader{c.startReader(strictReader), c.startReader(boundedReader)}
	var slots sync.WaitGroup
	for range writingProcesses {
		slots.Go(c.startAndKillWriters)
	}
	slots.Wait()
	for _, r := range c.readers {
		r.finish(t)
	}
	c.checkOutcome(s, connect(c.place))
}

// crowd is what the parent process knows.
type crowd struct {
	t        *testing.T
	place    string
	readers  []*reader
	deadline time.Time

	wantKills, wantCommits int

	mu           sync.Mutex
	processes    int
	commits      int
	generations  map[string]bool // that the commits were in
	acknowledged map[string]int  // each writer's last commit
	refused      []string        // the keys of the batches that failed for certain
}

func (c *crowd) command(role string) *exec.Cmd {
	cmd := exec.CommandContext(c.t.Context(), os.Args[0], "-test.run=^"+c.t.Name()+"$")
	cmd.Env = append(os.Environ(), roleVariable+"="+role, placeVariable+"="+c.place)
	return cmd
}

// reader is a process that checks the commits that it is told of.
type reader struct {
	cmd    *exec.Cmd
	feed   io.WriteCloser
	output bytes.Buffer
}

func (c *crowd) startReader(role string) *reader {
	r := &reader{cmd: c.command(role)}
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	var err error
	r.feed, err = r.cmd.StdinPipe()
	storagetest.Must(c.t, err)
	storagetest.Must(c.t, r.cmd.Start())
	return r
}

func (r *reader) finish(t *testing.T) {
	if err := errors.Join(r.feed.Close(), r.cmd.Wait()); err != nil {
		t.Errorf("a reader failed: %v\n%s", err, &r.output)
	}
}

func (c *crowd) startAndKillWriters() {
	for {
		c.mu.Lock()
		number := c.processes
		enough := number >= c.wantKills && c.commits >= c.wantCommits
		if enough || c.t.Failed() || time.Now().After(c.deadline) {
			c.mu.Unlock()
			return
		}
		c.processes++
		c.mu.Unlock()
		if err := c.runUntilKilled(c.command(fmt.Sprint(number))); err != nil {
			c.t.Error(err)
		}
	}
}

// runUntilKilled kills a writing process some time after its first report.
func (c *crowd) runUntilKilled(cmd *exec.Cmd) error {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	_, stdinErr := cmd.StdinPipe() // which it watches, so as not to outlive this process
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, cmd.Start()); err != nil {
		return err
	}
	killer := time.AfterFunc(time.Until(c.deadline), func() { _ = cmd.Process.Kill() })
	var shorten sync.Once
	var other []string
	lines := bufio.NewScanner(stdout)
	for lines.Scan() {
		shorten.Do(func() { killer.Reset(rand.N(time.Second)) })
		if !c.take(lines.Text()) {
			other = append(other, lines.Text())
		}
	}
	_ = cmd.Wait()
	if endedByItself := killer.Stop(); endedByItself || len(other) > 0 {
		return fmt.Errorf("a writing process failed: %s\n%s", strings.Join(other, "\n"), &complaints)
	}
	return nil
}

// take notes a line from a writing process, and reports false if it is no report.
func (c *crowd) take(line string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key, refused := strings.CutPrefix(line, "refused "); refused {
		c.refused = append(c.refused, key)
		return true
	}
	var name, generation string
	var n int
	if _, err := fmt.Sscanf(line, "committed %s %d %s", &name, &n, &generation); err != nil {
		return false
	}
	if c.generations == nil {
		c.generations = map[string]bool{}
	}
	c.acknowledged[name], c.generations[generation] = n, true
	c.commits++
	if c.commits%16 == 0 { // a reader could not keep up with all
		for _, r := range c.readers {
			fmt.Fprintln(r.feed, name, n)
		}
	}
	return true
}

func (c *crowd) checkOutcome(s *store.Store, storage store.Storage) {
	t, ctx := c.t, c.t.Context()
	_, err := s.Clean(ctx, store.CleanOptions{Grace: -1})
	storagetest.Must(t, err)
	for name, n := range c.acknowledged {
		storagetest.Must(t, checkWriter(ctx, s, name, n))
	}
	for _, key := range c.refused {
		if _, found, err := s.Get(ctx, []byte(key)); found || err != nil {
			t.Errorf("%s is of a batch that failed: found %v, error %v", key, found, err)
		}
	}

	verification, err := store.Verify(ctx, storage, store.VerifyOptions{})
	storagetest.Must(t, err)
	if len(verification.Faults) > 0 || len(verification.Unlisted) > 0 {
		t.Errorf("after a clean-up, Verify found %+v", verification)
	}
	if c.commits < c.wantCommits || len(c.generations) >= c.commits {
		t.Errorf("%d commits were acknowledged, in %d generations", c.commits, len(c.generations))
	}
	t.Logf("%d processes killed; %d commits acknowledged, in %d generations; %d refused",
		c.processes, c.commits, len(c.generations), len(c.refused))
}
