package dataset

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/parallel"
)

// Table is a folder whose log says which of its files and rows are live. The
// files alone also have the rows that were removed.
type Table struct {
	Folder string
	// Kind is "Delta", "Iceberg" or "Hudi".
	Kind string
}

// The folders in which tables keep their logs.
const (
	deltaLog   = "_delta_log"
	hudiLog    = ".hoodie"
	icebergLog = "metadata"
)

var kindOfLog = map[string]string{deltaLog: "Delta", hudiLog: "Hudi", icebergLog: "Iceberg"}

// provesTable reports whether a name in one of the folders for logs shows that it
// is one. Iceberg's has a name that anybody might choose.
func provesTable(log, name string) bool {
	return log != icebergLog || strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

// isLocalLog reports whether the folder of a name in dir is a table's log.
func isLocalLog(dir, name string) bool {
	if kindOfLog[name] == "" {
		return false
	}
	entries, err := os.ReadDir(filepath.Join(dir, name))
	if name != icebergLog {
		return err == nil
	}
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return provesTable(name, e.Name()) })
}

// logAbove is where a table above a path would have its log.
type logAbove struct{ folder, log string }

// TablesAbove returns the tables within which the listing's folders lie, such as
// the one that a partition belongs to. A place that cannot be read has none.
func (s *Source) TablesAbove(ctx context.Context, listing Listing) ([]Table, error) {
	var places []logAbove
	seen := map[string]bool{}
	for _, below := range listing.roots {
		for folder := parentOf(below); folder != "" && !seen[folder]; below, folder = folder, parentOf(folder) {
			seen[folder] = true
			for log := range kindOfLog {
				if FolderPrefix(folder)+log != below { // a path into the log itself has no rows of the table
					places = append(places, logAbove{folder, log})
				}
			}
		}
	}

	tables := make([]Table, len(places))
	err := parallel.Each(ctx, len(places), parallel.Requests, func(i int) error {
		if s.hasLog(ctx, places[i]) {
			tables[i] = Table{Folder: places[i].folder, Kind: kindOfLog[places[i].log]}
		}
		return ctx.Err()
	})
	return slices.DeleteFunc(tables, func(t Table) bool { return t.Kind == "" }), err
}

// parentOf returns the folder above one, or "" if there is none.
func parentOf(folder string) string {
	if InBucket(folder) {
		if slash := strings.LastIndexByte(folder, '/'); slash >= len(scheme) {
			return folder[:slash]
		}
		return ""
	}
	if parent := filepath.Dir(folder); parent != folder {
		return parent
	}
	return ""
}

func (s *Source) hasLog(ctx context.Context, at logAbove) bool {
	if !InBucket(at.folder) {
		return isLocalLog(at.folder, at.log)
	}
	name, key := splitURL(at.folder)
	b, err := s.bucket(ctx, name)
	if err != nil {
		return false
	}
	objects, _ := b.List(ctx, asFolder(key)+at.log+"/")
	return slices.ContainsFunc(objects, func(o Object) bool { return provesTable(at.log, o.Key) })
}
