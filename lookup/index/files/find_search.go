package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/skipstone/skipstone/internal/parallel"
	"github.com/skipstone/skipstone/lookup/index/files/internal/spool"
)

// search is one call of Find. It has a round for each listing, and nearly always just one.
type search struct {
	opts   FindOptions
	keys   *keySet
	column int // the only one in which keys match, or anyColumn

	view    *View // of the present round
	changes *changes
	output  *output

	sightings sync.Pool // of the readers

	// Of the present round, if it reads an uncovered file: the ancestors, and what may be in each.
	ancestors *ancestors
	inherited map[*ancestor]*fileSearch

	info FindInfo
	// What the files that were searched have between them.
	types   typeSet
	hasText bool
}

// errSatisfied ends the reading when every key has reached the limit.
var errSatisfied = errors.New("every key has its rows")

// The shares of FindOptions.MemoryBytes. A growing slice may briefly take twice its size.
const (
	relayShare   = 4
	sorterShare  = 3
	changesShare = 8
)

func newSearch(view *View, keys *keySet, column int, opts FindOptions, visit func(Match) error) *search {
	return &search{
		opts:    opts,
		keys:    keys,
		column:  column,
		view:    view,
		changes: newChanges(view, opts),
		output:  newOutput(keys, opts, visit),
	}
}

func (s *search) close() {
	s.changes.close()
	s.output.close()
}

func (s *search) run(ctx context.Context) error {
	if len(s.keys.distinct) == 0 {
		return nil
	}
	err := s.readRounds(ctx)
	if err != nil && !errors.Is(err, errSatisfied) {
		return err
	}
	if err == nil {
		s.info.Failures = slices.Concat(s.view.Unreachable(), s.info.Failures)
	}

	s.warnOfTypes()
	s.info.Lookups = int64(len(s.keys.numbers))
	s.info.Found = s.output.found()
	return s.output.finish(len(s.info.Failures) > 0)
}

func (s *search) readRounds(ctx context.Context) error {
	for {
		reads, err := s.plan(ctx)
		if err != nil {
			return err
		}
		if err := s.readFiles(ctx, reads); err != nil {
			return err
		}
		if !s.changes.needListing() {
			return nil
		}
		if s.changes.tookTooLong() {
			s.info.Failures = append(s.info.Failures, s.changes.failures()...)
			return nil
		}

		if s.view.unlisted {
			s.info.Warnings = append(s.info.Warnings,
				fmt.Sprintf("%q has changed since it was indexed, so the paths were listed after all", s.changes.example()))
		}
		next, err := s.view.index.listedView(ctx, s.view.settings)
		if err != nil {
			return err
		}
		if err := s.changes.nextRound(s.view, next); err != nil {
			return err
		}
		s.view = next
	}
}

// readFiles reads several files at once, and takes their matches in order.
func (s *search) readFiles(ctx context.Context, reads []*fileSearch) error {
	progress := parallel.NewProgress(s.opts.Progress, int64(len(reads)))
	err := spool.Relay{
		Workers:      s.view.reader.workers,
		MemoryBytes:  s.opts.memoryBytes() / relayShare,
		MayStopEarly: s.opts.Limit > 0,

		Produce: func(ctx context.Context, i int, w *spool.Writer) { reads[i].run(ctx, w) },
		Consume: func(i int, record []byte) error { return s.take(reads[i], record) },
		Finish: func(i int) error {
			progress.Add(1)
			return s.finishFile(reads[i])
		},
	}.Run(ctx, len(reads))

	for _, r := range reads {
		s.info.Add(r.counts)
	}
	return err
}

// take passes on one of a file's records, unless it has been given before.
func (s *search) take(r *fileSearch, record []byte) error {
	var h hit
	h.parse(record)
	repeats, err := s.changes.note(r, &h)
	if err != nil || repeats {
		return err
	}
	if err := s.output.add(r.file.Name, &h); err != nil {
		return err
	}
	if s.output.satisfied() {
		if err := s.output.endFile(); err != nil {
			return err
		}
		return errSatisfied
	}
	return nil
}

func (s *search) finishFile(r *fileSearch) error {
	s.changes.endFile(r)
	s.noteProfile(r.profile)
	s.noteUnindexed(r)
	if r.warning != "" {
		s.warn(r.warning)
	}
	if r.err != nil {
		s.info.Failures = append(s.info.Failures, Failure{File: r.file.Name, Err: r.err})
	}
	return s.output.endFile()
}

// mostWarnings keeps what is wrong with every file from hiding all else.
const mostWarnings = 10

func (s *search) warn(text string) {
	if len(s.info.Warnings) < mostWarnings && !slices.Contains(s.info.Warnings, text) {
		s.info.Warnings = append(s.info.Warnings, text)
	}
}

func (s *search) noteProfile(p profile) {
	s.types |= p.typesIn(s.column)
	s.hasText = s.hasText || s.matchesText(p)
}

// matchesText reports whether the search looks at the text of a file.
func (s *search) matchesText(p profile) bool {
	return p.hasText() && (s.column == anyColumn || !p.byWords)
}

// warnOfTypes names the first key that is absent because no key column can hold it.
func (s *search) warnOfTypes() {
	types := s.types.members()
	if s.hasText || len(types) == 0 {
		return
	}
	for number, key := range s.keys.distinct {
		if s.output.rows[number] > 0 || len(s.keys.inColumn.Entries(number, types...)) > 0 {
			continue
		}
		names := make([]string, len(types))
		for i, keyType := range types {
			names[i] = keyType.String()
		}
		s.info.Warnings = append(s.info.Warnings,
			fmt.Sprintf("the files' keys are of the type %s, and %.200q is none", strings.Join(names, " or "), key))
		return
	}
}
