package dataset

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/skipstone/skipstone/internal/vfs"
)

// A walk is not atomic. A log that is renamed between the reading of its folder and
// the look at its name, or from one folder to another, is under neither name or both.
// So a walk stands only if no folder changed meanwhile. If one changed too recently for
// its times to tell, the walk must also have each file of the one before, under the same
// names. Where files come and go all the time, the last walk has to do.
const (
	leastWalks = 3
	settleTime = 250 * time.Millisecond
)

var errKeepMoving = errors.New("its files keep being renamed, so that a listing may miss one")

func (s *Source) listLocal(ctx context.Context, selection Selection) (Listing, error) {
	began := time.Now()
	var previous []File
	for walks := 1; ; walks++ {
		w := s.newWalker(selection)
		if err := w.walk(ctx); err != nil {
			return Listing{}, err
		}

		lost := lostBetween(previous, w.listing.Files)
		agrees := walks > 1 && len(lost) == 0 && !gainsName(previous, w.listing.Files)
		if (agrees || w.timesTell()) && w.sawNoChange() {
			return w.listing, nil
		}
		if walks >= leastWalks && time.Since(began) > settleTime {
			w.listing.reportRenames(lost, began)
			return w.listing, nil
		}
		previous = w.listing.Files
	}
}

// timesTell reports whether any change during the walk must have moved the times of what it watched.
func (w *walker) timesTell() bool {
	return !slices.ContainsFunc(w.watched, func(f File) bool { return f.stableAtNs > w.began.UnixNano() })
}

// sawNoChange reports whether all that the walk watched is still as the walk found it.
func (w *walker) sawNoChange() bool {
	if w.sawVanish {
		return false
	}
	for _, watched := range w.watched {
		status, err := vfs.Stat(watched.Name)
		now := describeLocal(watched.Name, status)
		if err != nil || (now.Version != watched.Version && !isAppend(status, watched, now)) {
			return false
		}
	}
	return true
}

func isAppend(status vfs.Status, before, after File) bool {
	return status.Mode.IsRegular() && before.GrewTo(after)
}

// lostBetween returns the files of one walk that the next lacks under their names.
func lostBetween(before, after []File) []File {
	var lost []File
	for _, f := range before {
		for len(after) > 0 && after[0].Name < f.Name {
			after = after[1:]
		}
		if len(after) == 0 || after[0].Name != f.Name || after[0].Content.Identity != f.Content.Identity {
			lost = append(lost, f)
		}
	}
	return lost
}

// gainsName reports whether a file of one walk has more names in the next, which may
// have met it both before and after a rename.
func gainsName(before, after []File) bool {
	names := make(map[Identity]int, len(before))
	for _, f := range before {
		names[f.Content.Identity]++
	}
	for _, f := range after {
		left, wasThere := names[f.Content.Identity]
		if wasThere && left == 0 {
			return true
		}
		if wasThere {
			names[f.Content.Identity]--
		}
	}
	return false
}

// reportRenames marks the listing as incomplete if a lost file has another name in it,
// and is older than the listing. Files that are deleted, or new, are owed to nobody.
func (l *Listing) reportRenames(lost []File, began time.Time) {
	old := map[Content]bool{}
	for _, f := range lost {
		old[f.Content] = f.Content.revision < began.UnixNano()
	}
	for _, f := range l.Files {
		if old[f.Content] {
			l.Unreadable = append(l.Unreadable, Unreadable{Name: filepath.Dir(f.Name), Err: errKeepMoving})
			return
		}
	}
}
