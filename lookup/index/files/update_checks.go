package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/input"
	"github.com/skipstone/skipstone/lookup/index/files/internal/dataset"
)

// This file keeps a slip of the finger from replacing a good index, or from making
// one in which every key is absent. What the index has had before is no slip: the
// files that it suited may have been deleted since.

// listChecked lists the paths, and refuses new ones that lead to nothing or into a table.
func (u *update) listChecked(ctx context.Context, settings Settings, forgetAway bool) (dataset.Listing, error) {
	x := u.index
	known, paths := u.stored.absolutePaths(), settings.absolutePaths()
	if away := x.unmounted(u.stored.Mounts); len(away) > 0 && !forgetAway && maps.Equal(known, paths) {
		return dataset.Listing{}, fault.IO(away[0].name, fault.NoOffset, away[0].err)
	}

	list := dataset.Absolute(settings.Dir, settings.PathsFrom)
	listIsNew := settings.PathsFrom != "" && !known[list]
	if listIsNew {
		if err := checkListCanBeReread(list, settings.PathsFrom); err != nil {
			return dataset.Listing{}, err
		}
	}

	listed, err := x.listPaths(ctx, settings)
	if err != nil {
		return dataset.Listing{}, err
	}
	for _, place := range listed.Vacancies {
		if place.Path == "" || place.Kind == dataset.EmptyFolder {
			continue
		}
		path := dataset.Absolute(settings.Dir, place.Path)
		if !known[path] && (paths[path] || listIsNew) {
			return dataset.Listing{}, fault.Invalid("there is no file at %q", place.Path)
		}
	}

	if settings.AllFiles {
		return listed, nil
	}
	tables, err := x.source.TablesAbove(ctx, listed)
	if err != nil {
		return dataset.Listing{}, err
	}
	return listed, x.refuseTables(settings, tables)
}

func checkListCanBeReread(name, written string) error {
	if dataset.InBucket(name) {
		return nil
	}
	info, err := os.Stat(name)
	missing := errors.Is(err, fs.ErrNotExist)
	isStream := strings.HasPrefix(name, "/dev/std") || strings.HasPrefix(name, "/dev/fd/") // even if a file is behind it now
	switch {
	case isStream, missing && written == "-", err == nil && !info.Mode().IsRegular():
		return fault.Invalid("every search reads the list of paths again, so it must be a regular file, and %q is none", written)
	case missing:
		return fault.Invalid("there is no list of paths at %q", written)
	default:
		return nil
	}
}

// checkInputSuits fails an update whose Input made every file fail, or names a new column that none has.
func (u *update) checkInputSuits() error {
	if !u.anyProfile(func(p profile) bool { return p.rows > p.keylessRows || p.hasText() }) {
		if i := slices.IndexFunc(u.reads, (*fileUpdate).failedForInput); i >= 0 {
			return Failure{File: u.reads[i].file.Name, Err: u.reads[i].err}
		}
	}

	settings := u.view.settings
	sameFiles := maps.Equal(u.stored.absolutePaths(), settings.absolutePaths()) && u.stored.Input.Rows == settings.Input.Rows
	for column, key := range settings.Input.Keys {
		if !u.lacksColumn(column) {
			continue
		}
		text := fmt.Sprintf("no file has a column %q for %s", key, u.index.option("--key", "Input.Keys"))
		if sameFiles && slices.Contains(u.stored.Input.Keys, key) {
			u.warnings = append(u.warnings, Warning{Text: text})
			continue
		}
		return fault.Invalid("%s%s", text, u.adviseOnColumns(key))
	}
	return nil
}

// profiles yields those of the files that the index will cover.
func (u *update) profiles(yield func(profile) bool) {
	for _, f := range u.kept {
		if !yield(f.profile) {
			return
		}
	}
	for _, r := range u.reads {
		if r.err == nil && !yield(r.profile) {
			return
		}
	}
}

func (u *update) anyProfile(is func(profile) bool) bool {
	for p := range u.profiles {
		if is(p) {
			return true
		}
	}
	return false
}

// lacksColumn reports whether some file has columns, and none has this one.
func (u *update) lacksColumn(column int) bool {
	if u.anyProfile(func(p profile) bool { return p.typesIn(column) != 0 }) {
		return false
	}
	return u.remarks.names.added > 0 || u.anyProfile(func(p profile) bool { return p.rows > 0 && !p.byWords })
}

// mostNames is how many names of columns a message shows.
const mostNames = 30

// adviseOnColumns ends the message about a key column that no file has.
func (u *update) adviseOnColumns(key string) string {
	advice := ""
	if names := u.remarks.names.texts(mostNames); len(names) > 0 {
		advice = "; they have " + quoteAll(names, ", ")
	}
	if strings.Contains(key, ",") && u.index.opts.FlagNames {
		advice += "; for several columns, give --key once for each"
	}
	if _, err := strconv.Atoi(key); err == nil {
		advice += "; they are numbered from 1"
	}
	if causes := u.remarks.unparsed.texts(2); len(causes) > 0 {
		advice += "; " + oneLine(strings.Join(causes, "; "))
	}
	if i := slices.IndexFunc(u.reads, func(r *fileUpdate) bool { return r.err != nil && !errors.Is(r.err, input.ErrNotText) }); i >= 0 {
		advice += "; not every file could be read: " + oneLine(u.reads[i].err.Error())
	}
	return advice
}
