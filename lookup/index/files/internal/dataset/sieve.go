package dataset

// place is a folder or a file that a listing has come to.
type place struct {
	name     string // in full
	fromPath string // from the last step of the selection's path on, with slashes
	pattern  pattern
}

// verdict is what a listing does with a name.
type verdict int

const (
	taken verdict = iota
	unmatched
	excluded
	marker
)

// judge says what to do with a name in a folder, on a disk and in a bucket alike.
// The prefix is the folder's FolderPrefix.
func (all exclusions) judge(folder place, prefix, name string, isFolder bool) (place, verdict) {
	p := place{name: prefix + name, pattern: folder.pattern.after(name)}
	if len(all) > 0 {
		p.fromPath = folder.fromPath + "/" + name
	}

	isMarker := isMarkerFile
	if isFolder {
		isMarker = isMarkerFolder
	}
	switch {
	case len(p.pattern) == 0, !isFolder && !p.pattern.matched():
		return p, unmatched
	case all.match(p.name, p.fromPath):
		return p, excluded
	case isMarker(name) && !folder.pattern.asksFor(name):
		return p, marker
	default:
		return p, taken
	}
}

// leaveOut accounts for a name that is not taken.
func (l *Listing) leaveOut(name string, v verdict) {
	switch v {
	case excluded:
		l.Excluded++
	case marker:
		l.PassedOver = append(l.PassedOver, name)
	case taken, unmatched:
	}
}
