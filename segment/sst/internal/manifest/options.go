package manifest

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// Options are the settings in a database's newest OPTIONS file. LevelDB writes none.
type Options struct {
	// Path is "" if there is no such file.
	Path string
	// OptimizedForHits names RocksDB's families with optimize_filters_for_hits.
	OptimizedForHits []string
	// BadLine is the number of the first line that is no heading, setting or comment, or 0.
	BadLine int

	values map[string]string // whatever their section
}

// Get returns the value of a setting, or "".
func (o Options) Get(name string) string { return o.values[name] }

// readOptions reads the newest of the OPTIONS files among names.
func readOptions(dir string, names []string) (Options, error) {
	const maxOptionsBytes = 64 << 20
	name := newest(names, "OPTIONS-").name
	if name == "" {
		return Options{}, nil
	}

	path := filepath.Join(dir, name)
	text, err := readStart(path, maxOptionsBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a running database may have replaced it
		return Options{}, fault.IO(path, fault.NoOffset, err)
	}
	options := parseOptions(text)
	options.Path = path
	return options, nil
}

func parseOptions(text string) Options {
	o := Options{values: map[string]string{}}
	var family string
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		name, value, isSetting := strings.Cut(line, "=")
		switch {
		case line == "", line[0] == '#', line[0] == ';':
		case line[0] == '[' && strings.HasSuffix(line, "]"):
			if quoted, isFamily := strings.CutPrefix(line, `[CFOptions "`); isFamily {
				family = strings.TrimSuffix(quoted, `"]`)
			}
		case name == "optimize_filters_for_hits" && value == "true":
			o.OptimizedForHits = append(o.OptimizedForHits, family)
		case isSetting:
			o.values[name] = value
		case o.BadLine == 0:
			o.BadLine = i + 1
		}
	}
	return o
}
