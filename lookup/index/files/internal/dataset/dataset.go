// Package dataset lists and opens a user's own files, on local disks and in
// buckets, each with a version that changes whenever its bytes may have.
//
// A listing accounts for every name that it meets. Each is a file, or is excluded,
// or is reported: as passed over, as unreadable, or as a place that has no files.
package dataset

import (
	"context"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/skipstone/skipstone/internal/fault"
)

// File is one file, as it was at some moment.
type File struct {
	Name      string // an absolute path, or s3://bucket/key
	Version   string
	SizeBytes int64
	Content   Content

	// stableAtNs is when a further write is sure to give the file another version.
	stableAtNs int64
}

// Identity follows a local file through renames and writes. A file that is created
// may take that of one that was deleted.
type Identity struct{ device, inode uint64 }

// identityOfName stands in where there is no inode.
func identityOfName(name string) Identity {
	return Identity{device: math.MaxUint64, inode: xxhash.Sum64String(name)}
}

// Content is equal for two sights of a file between which it was at most renamed.
// It is weaker than a version, and serves only within one search.
type Content struct {
	Identity
	sizeBytes int64
	revision  int64 // a local file's modification time in nanoseconds, or the hash of an object's version
}

// GrewTo reports whether a local file is longer in a later sight of it, as a log in use is.
func (f File) GrewTo(later File) bool {
	return f.Content.Identity == later.Content.Identity && later.SizeBytes > f.SizeBytes && !InBucket(f.Name)
}

// Source lists and opens files. It is safe for concurrent use.
type Source struct {
	// Connect returns the bucket of a name. It is called only when a path needs
	// that bucket, and its result is kept. If it is nil, such paths are refused.
	Connect func(ctx context.Context, name string) (Bucket, error)
	// Index is the folder or s3://bucket/prefix of the index, which listings leave out.
	Index string

	mu      sync.Mutex
	buckets map[string]*bucket
}

// LocalIndex returns the index's folder as a Physical path, or "" if it has none.
func (s *Source) LocalIndex() string {
	if s.Index == "" || InBucket(s.Index) {
		return ""
	}
	dir, _ := os.Getwd() // without one, a relative path leads nowhere
	return Physical(Absolute(dir, s.Index))
}

// Selection says which files to list.
type Selection struct {
	// Dir is where relative paths start.
	Dir string
	// Paths are files, folders with all below them, or patterns.
	Paths []string
	// Exclude are patterns of what to leave out. Each has passed CheckExclusion.
	Exclude []string
}

// Listing is what a Selection leads to.
type Listing struct {
	// Files has each file once, in the order of their names.
	Files []File
	// PassedOver names the markers, the second ways to a folder or a file, and
	// whatever is neither of those two, such as a socket. They are in order.
	PassedOver []string
	// Excluded counts the files and folders that the selection's patterns left out.
	Excluded int
	// Unreadable are the places that could not be listed.
	Unreadable []Unreadable
	// Vacancies are the places where files could be expected, and none is.
	Vacancies []Vacancy
	// Tables are the folders below a path that hold a table with some of the files.
	Tables []Table

	roots []string // the folders at which paths start
}

// Unreadable is a folder or a name that could not be examined.
type Unreadable struct {
	Name string
	Err  error
}

// Vacancy is a place with no files. Only one who knows what was there before can
// tell whether that is as it should be, or a disk is away.
type Vacancy struct {
	Kind VacancyKind
	// Name is absolute. That of a pattern is the folder at which it starts.
	Name string
	// Path is the selection's path as it was written, or "" for a link below one.
	Path string
	// AmongOthers says that the folder in which a file would be has other entries.
	AmongOthers bool
}

// VacancyKind says why a place has no files.
type VacancyKind int

// The kinds of vacancy.
const (
	MissingPath VacancyKind = iota // nothing has the path's name
	NoMatch                        // nothing matches the pattern
	EmptyFolder                    // a path or a link leads to a folder without a file below it
	BrokenLink                     // a symbolic link leads nowhere
)

// List lists the files of a selection.
func (s *Source) List(ctx context.Context, selection Selection) (Listing, error) {
	local, remote := selection, selection
	local.Paths, remote.Paths = nil, nil
	for _, path := range selection.Paths {
		switch {
		case InBucket(path):
			remote.Paths = append(remote.Paths, path)
		case path == "" || strings.Contains(path, "://"):
			return Listing{}, fault.Invalid("%q is neither a local path nor s3://bucket/prefix", path)
		default:
			local.Paths = append(local.Paths, path)
		}
	}

	listing, err := s.listLocal(ctx, local)
	if err != nil || len(remote.Paths) == 0 {
		return listing, err
	}
	if err := s.listBuckets(ctx, remote, &listing); err != nil {
		return Listing{}, err
	}
	listing.sort()
	return listing, nil
}

// add takes in the listing of other paths.
func (l *Listing) add(other Listing) {
	l.Files = append(l.Files, other.Files...)
	l.PassedOver = append(l.PassedOver, other.PassedOver...)
	l.Excluded += other.Excluded
	l.Vacancies = append(l.Vacancies, other.Vacancies...)
	l.Tables = append(l.Tables, other.Tables...)
	l.roots = append(l.roots, other.roots...)
}

// sort puts names in order, and keeps one of each.
func (l *Listing) sort() {
	SortByName(l.Files)
	l.Files = slices.CompactFunc(l.Files, func(a, b File) bool { return a.Name == b.Name })

	slices.Sort(l.PassedOver)
	l.PassedOver = slices.Compact(l.PassedOver)
	l.PassedOver = slices.DeleteFunc(l.PassedOver, func(name string) bool { // another path may ask for it
		_, isListed := slices.BinarySearchFunc(l.Files, name, compareName)
		return isListed || hasFileBelow(l.Files, name)
	})
}

// SortByName puts files in the order of a Listing.
func SortByName(files []File) {
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
}

func compareName(f File, name string) int { return strings.Compare(f.Name, name) }

// hasFileBelow takes files that are in the order of their names.
func hasFileBelow(files []File, folder string) bool {
	prefix := FolderPrefix(folder)
	at, _ := slices.BinarySearchFunc(files, prefix, compareName)
	return at < len(files) && strings.HasPrefix(files[at].Name, prefix)
}

func errInIndex(path string) error {
	return fault.Invalid("%q is the index itself, or is in it; give the index a folder of its own", path)
}
