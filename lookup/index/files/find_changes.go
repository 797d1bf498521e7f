package files

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

// A search owes its caller every row that was in the files when they were listed, once.
// Logs are rotated meanwhile: renamed, compressed, or copied and truncated. So:
//
//  1. A file that is not as it was listed is stale, and its rows may now be elsewhere.
//     One that has grown is read, but may have been copied and truncated before that.
//     After either, the paths are listed again for another round.
//  2. That round reads only what is new. A file that has been dealt with is known under
//     any name, by its dataset.Content. What it has gained since is owed to nobody. The
//     exception is when another file may have been truncated: that file's rows may have
//     been copied over this one, so this one is read again if it has grown.
//  3. A new file may hold rows that have been given already. So each hit leaves a
//     fingerprint, and those of files that have since changed or gone cancel equal hits
//     in files that the first listing did not have.

// When a search gives up on files that never hold still.
const (
	leastRounds = 5
	roundsTime  = 10 * time.Second
)

// staleRoundsOfChurn is after how many rounds in a row a stale file counts as one
// that is replaced all the time. It is then read as it is found.
const staleRoundsOfChurn = 3

var errNeverStill = errors.New("it keeps changing, or being renamed, before it can be read")

// changes follows the files through the rounds of one search. Only the caller's
// goroutine changes it, and what readers look at only between rounds.
type changes struct {
	opts   FindOptions
	first  *View
	rounds int
	began  time.Time // the second round

	// Of the present round.
	stale, grown []*fileSearch

	// These are made for the second round.
	original    map[dataset.Identity]dataset.Content // the first listing
	done        map[dataset.Content]bool
	doneByName  map[string]dataset.File
	staleRounds map[string]int // of the files that were stale in the last round, by full name
	// truncated are the full names of the files that may have lost their rows in the last round.
	truncated []string

	fingerprints *spool.Tape
	given        []givenHits      // of the files that are as they were read
	endOfGiven   int64            // where the present file's fingerprints start
	repeats      map[uint64]int64 // how many hits each fingerprint still cancels
}

// givenHits is where one file's fingerprints are on the tape.
type givenHits struct {
	content    dataset.Content
	start, end int64
}

func newChanges(first *View, opts FindOptions) *changes {
	return &changes{opts: opts, first: first, rounds: 1, fingerprints: spool.NewTape(opts.memoryBytes() / changesShare)}
}

func (c *changes) close() { c.fingerprints.Close() }

// isDone reports whether an earlier round has dealt with a file.
func (c *changes) isDone(f dataset.File) bool {
	if c.done[f.Content] {
		return true
	}
	before, named := c.doneByName[f.Name]
	if !named {
		return false
	}
	if before.Version == f.Version {
		return true
	}
	// When a longer file is copied over this one, the inode stays, and so it looks like an append.
	anotherWasTruncated := slices.ContainsFunc(c.truncated, func(name string) bool { return name != f.Name })
	return before.GrewTo(f) && !anotherWasTruncated
}

// churns reports whether a file that is not as it was listed is to be read all the same.
// One of the first listing must be followed to its new name instead.
func (c *changes) churns(listed, opened dataset.File) bool {
	_, isOriginal := c.original[listed.Content.Identity]
	wasReplaced := listed.Content.Identity != opened.Content.Identity
	return c.staleRounds[listed.Name] >= staleRoundsOfChurn && (!isOriginal || !wasReplaced)
}

// note records a hit, and reports whether it repeats one from a file that has gone.
func (c *changes) note(r *fileSearch, h *hit) (repeats bool, err error) {
	fingerprint := c.fingerprint(r, h)
	var stored [8]byte
	binary.LittleEndian.PutUint64(stored[:], fingerprint)
	if err := c.fingerprints.Append(stored[:]); err != nil {
		return false, err
	}

	content := &r.file.listed.Content
	if c.repeats[fingerprint] == 0 || c.original[content.Identity] == *content {
		return false, nil
	}
	c.repeats[fingerprint]--
	return true, nil
}

// fingerprint goes by what the caller sees. A search that only counts has no rows,
// and a line's number stays the same in a rotation.
func (c *changes) fingerprint(r *fileSearch, h *hit) uint64 {
	const odd = 0x9e3779b97f4a7c15
	ofKey := uint64(h.key) * odd
	switch {
	case c.opts.FilesOnly:
		return ofKey + xxhash.Sum64String(r.file.Name)
	case c.opts.Count:
		return ofKey + uint64(h.line)
	default:
		return ofKey + xxhash.Sum64(h.row)
	}
}

// endFile follows a file's last hit.
func (c *changes) endFile(r *fileSearch) {
	given := givenHits{content: r.opened.Content, start: c.endOfGiven, end: c.fingerprints.Size()}
	c.endOfGiven = given.end
	switch r.state {
	case stale:
		c.stale = append(c.stale, r)
		given.content = dataset.Content{} // no listing has that, so its hits cancel
	case grown:
		c.grown = append(c.grown, r)
	case asListed:
	}
	if given.start < given.end {
		c.given = append(c.given, given)
	}
}

// needListing reports whether rows may have moved to where this round did not look.
func (c *changes) needListing() bool {
	if len(c.stale) > 0 {
		return true
	}
	return len(c.grown) > 0 && c.rounds < staleRoundsOfChurn // busy logs have always grown
}

// example names a file that needListing is about.
func (c *changes) example() string {
	if len(c.stale) > 0 {
		return c.stale[0].file.Name
	}
	return c.grown[0].file.Name
}

func (c *changes) tookTooLong() bool {
	return c.rounds >= leastRounds && time.Since(c.began) > roundsTime
}

// failures returns the files that the last round could not read.
func (c *changes) failures() []Failure {
	failures := make([]Failure, len(c.stale))
	for i, r := range c.stale {
		failures[i] = Failure{File: r.file.Name, Err: errNeverStill}
	}
	return failures
}

// nextRound ends the round of one view, and prepares that of the next.
func (c *changes) nextRound(ended, next *View) error {
	if c.rounds == 1 {
		c.startFollowing()
	}
	c.truncated = c.mayBeTruncated()
	c.rounds++

	staleRounds := make(map[string]int, len(c.stale))
	for _, r := range c.stale {
		staleRounds[r.file.listed.Name] = c.staleRounds[r.file.listed.Name] + 1
	}
	for _, f := range ended.files {
		if staleRounds[f.listed.Name] == 0 {
			c.markDone(f.listed)
		}
	}
	for _, r := range c.grown {
		c.markDone(r.opened)
	}
	for _, r := range c.stale {
		delete(c.doneByName, r.file.listed.Name)
	}
	c.stale, c.grown, c.staleRounds = nil, nil, staleRounds
	return c.cancelMoved(next)
}

// mayBeTruncated returns the names of the present round's stale files. In the first round, it adds
// the files that have grown and do not begin as any indexed file does: they may have been filled anew.
func (c *changes) mayBeTruncated() []string {
	var names []string
	for _, r := range c.stale {
		names = append(names, r.file.listed.Name)
	}
	for _, r := range c.grown {
		if c.rounds == 1 && r.inherited.Kept() == 0 {
			names = append(names, r.file.listed.Name)
		}
	}
	return names
}

func (c *changes) startFollowing() {
	c.began = time.Now()
	c.original = make(map[dataset.Identity]dataset.Content, len(c.first.files))
	for _, f := range c.first.files {
		c.original[f.listed.Content.Identity] = f.listed.Content
	}
	c.done = map[dataset.Content]bool{}
	c.doneByName = map[string]dataset.File{}
	c.repeats = map[uint64]int64{}
}

func (c *changes) markDone(f dataset.File) {
	c.done[f.Content] = true
	c.doneByName[f.Name] = f
}

// cancelMoved makes repeats of the hits of the files that a view no longer has as they were read.
func (c *changes) cancelMoved(next *View) error {
	present := make(map[dataset.Content]bool, len(next.files))
	anyToRead := false
	for _, f := range next.files {
		present[f.listed.Content] = true
		anyToRead = anyToRead || !c.isDone(f.listed)
	}
	if !anyToRead { // as when a log has only grown, and may have had millions of hits
		return nil
	}

	var staying []givenHits
	for _, given := range c.given {
		if present[given.content] {
			staying = append(staying, given)
		} else if err := c.cancel(given); err != nil {
			return err
		}
	}
	c.given = staying
	return nil
}

func (c *changes) cancel(given givenHits) error {
	tape := bufio.NewReader(c.fingerprints.Section(given.start, given.end))
	var stored [8]byte
	for range (given.end - given.start) / int64(len(stored)) {
		if _, err := io.ReadFull(tape, stored[:]); err != nil {
			return err
		}
		c.repeats[binary.LittleEndian.Uint64(stored[:])]++
	}
	return nil
}
