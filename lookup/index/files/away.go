package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// A file that the index has and the listing lacks was deleted, or is on a disk that is
// away. Only in the first case does it have no keys. This file tells the two apart.

// absence is a place whose files a listing could not see.
type absence struct {
	name string // in full
	err  error
	// lasting says that an update must not forget the files either. Others it does
	// forget, since running one is how a user says that they have gone for good.
	lasting bool
}

var (
	errAllGone = errors.New(
		"none of its paths leads anywhere; index the files at their new path if they have moved, or index again to forget them")
	errNoFiles = errors.New(
		"the files that were indexed there are missing, as when a disk is away; if they have gone for good, index again to forget them")
)

// absences judges the places that a listing reports. It takes the sorted names
// of the files that only the index has.
func (x *Index) absences(listed dataset.Listing, gone []string) (absent []absence, harmless []dataset.Vacancy) {
	for _, place := range listed.Unreadable {
		absent = append(absent, absence{name: place.Name, err: place.Err, lasting: true})
	}
	for _, place := range listed.Vacancies {
		_, wasFile := slices.BinarySearch(gone, place.Name)
		wasFolder := hasNameBelow(gone, place.Name)
		deleted := place.AmongOthers && (place.Kind == dataset.NoMatch || !wasFolder)
		switch {
		case deleted || (!wasFile && !wasFolder):
			harmless = append(harmless, place)
		case place.Kind == dataset.BrokenLink:
			absent = append(absent, absence{name: place.Name, err: x.awayError("the link leads nowhere"), lasting: true})
		default:
			absent = append(absent, absence{name: place.Name, err: errNoFiles})
		}
	}
	return absent, harmless
}

// unmounted returns those of the folders at which a disk was mounted, and none is.
func (x *Index) unmounted(mounts []string) []absence {
	var absent []absence
	for _, point := range mounts {
		if dataset.IsUnmounted(point) {
			absent = append(absent, absence{name: point, err: x.awayError("no disk is mounted there"), lasting: true})
		}
	}
	return absent
}

func (x *Index) awayError(cause string) error {
	return fmt.Errorf("%s, and the index has files from it; if they have gone for good, index with %s to forget them",
		cause, x.option("--rebuild", "UpdateOptions.Rebuild"))
}

func hasNameBelow(sorted []string, folder string) bool {
	first, end := namesBelow(sorted, folder)
	return first < end
}

// namesBelow returns the range of sorted names that lie below a folder.
func namesBelow(sorted []string, folder string) (first, end int) {
	prefix := dataset.FolderPrefix(folder)
	first, _ = slices.BinarySearch(sorted, prefix)
	end = first
	for end < len(sorted) && strings.HasPrefix(sorted[end], prefix) {
		end++
	}
	return first, end
}

// describeVacancy returns a warning of a place that has no files, or "" if that is not odd.
func describeVacancy(place dataset.Vacancy, namePrefix string) string {
	switch place.Kind {
	case dataset.BrokenLink:
		return fmt.Sprintf("the link %q leads nowhere", strings.TrimPrefix(place.Name, namePrefix))
	case dataset.EmptyFolder:
		return ""
	default:
		return fmt.Sprintf("there is no file at %q", place.Path)
	}
}
