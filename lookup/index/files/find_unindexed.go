package files

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/internal/words"
)

// Unindexed is a file of which a search had to scan what the index does not have.
type Unindexed struct {
	// File is one of the view's, and must not be changed.
	File *File
	// SizeBytes is how much of it is new to the index: all of it, unless it starts with
	// the bytes of an indexed file.
	SizeBytes int64
	// Live says that it is as a log in use is, between two updates: it has gained little, and
	// was otherwise only renamed, or is a file of words that has begun again.
	Live bool
}

// liveBytes is how much a log in use may gain before an update is due. Scanning it takes
// about as long as starting the command.
const liveBytes = 16 << 20

// noteUnindexed follows the read of a file.
func (s *search) noteUnindexed(r *fileSearch) {
	f := r.file
	if f.Status == Covered || s.opts.NoFilters || r.state == stale || r.counts.FilesOpened == 0 {
		return
	}
	recorded, _ := parseStamp(f.stamp)
	isLog := s.view.reader.input.formatOf(f.listed.Name) == input.Words
	beganAgain := f.Status == Changed && (isLog || recorded.sizeBytes == 0)

	u := Unindexed{File: f, SizeBytes: r.opened.SizeBytes - r.inherited.SameBytes()}
	u.Live = u.SizeBytes <= liveBytes && (r.inherited.Extends() || beganAgain)
	s.info.Unindexed = append(s.info.Unindexed, u)
}

// noProbeWarning says why a key reads all the files of words.
func noProbeWarning(key []byte) string {
	return fmt.Sprintf("reading all the text for %.200q: the index has only IP addresses, "+
		"and words of at least %d ASCII letters, digits or underscores", key, words.MinWordBytes)
}
