package parquet

import (
	"iter"
	"slices"
	"strings"
)

// A path leads to the same values as in the row's JSON. Its first steps are the
// names of fields, which the schema settles once. Steps into a map, a variant
// or a column of JSON name what varies from row to row, and a selector
// follows those in each row.

// route is where a path leads in the schema.
type route struct {
	fields []*field // from a top-level field down to the one that has the keys
	names  []string // the steps, with the names of fields as the row's JSON has them
	byRow  bool     // some step is a name that only a row can show
	inside bool     // the last step leads into the variant or the JSON text that the last field holds
}

func (r route) end() *field { return r.fields[len(r.fields)-1] }

// into adds a field, and the names that the row's JSON has for that step.
func (r route) into(d *field, names ...string) route {
	r.fields = append(slices.Clip(r.fields), d)
	r.names = append(slices.Clip(r.names), names...)
	return r
}

// toElements goes from a list to its elements.
func (r route) toElements() route {
	for r.end().shape == wrapper {
		r = r.into(r.end().children[0])
	}
	return r
}

// Fold appends the form of a name under which it is compared with others, such
// as its lower case. It keeps dots.
type Fold func(dst, name []byte) []byte

func (f Fold) of(name string) string {
	if f == nil {
		return name
	}
	return string(f(nil, []byte(name)))
}

// splits gives each way to cut a path at a dot, since names may hold dots themselves.
func splits(path string) iter.Seq2[string, string] {
	return func(yield func(head, rest string) bool) {
		for i := range len(path) {
			if path[i] == '.' && !yield(path[:i], path[i+1:]) {
				return
			}
		}
	}
}

// follow returns the routes of a path below d, at which r ends.
func (f Fold) follow(r route, d *field, path string) []route {
	switch d.shape {
	case wrapper:
		level := d.children[0]
		if level.shape != mapEntry {
			return f.followInList(r, d, path)
		}
		if found := f.followInEntries(r.into(level), level, path); len(found) > 0 {
			return found
		}
		return f.followInMap(r.into(level), level, path)
	case group:
		found := f.followInGroup(r, d, path)
		// Spark 4.0 does not annotate a variant.
		if len(found) > 0 || len(r.fields) == 0 || !d.hasVariantFields() {
			return found
		}
	case scalar:
		if !d.scalar.json {
			return nil
		}
	}
	r.names = append(slices.Clip(r.names), path)
	r.byRow = true
	r.inside = true
	return []route{r}
}

// followInGroup tries the whole of a path as one name first.
func (f Fold) followInGroup(r route, d *field, path string) (found []route) {
	for _, child := range f.childrenNamed(d, path) {
		found = append(found, r.into(child, string(child.member)).toElements())
	}
	if len(found) > 0 {
		return found
	}
	for name, rest := range splits(path) {
		for _, child := range f.childrenNamed(d, name) {
			found = append(found, f.follow(r.into(child, string(child.member)), child, rest)...)
		}
	}
	return found
}

func (f Fold) childrenNamed(d *field, name string) (found []*field) {
	folded := f.of(name)
	for _, child := range d.children {
		if f.of(child.name) == folded {
			found = append(found, child)
		}
	}
	return found
}

// followInList also takes a path that spells out Parquet's own levels, such as "tags.list.element".
func (f Fold) followInList(r route, d *field, path string) []route {
	element := d.children[0]
	levels := element.name
	r = r.into(element)
	if element.shape == wrapper && element.repeated {
		element = element.children[0]
		levels += "." + element.name
		r = r.into(element)
	}

	found := f.follow(r, element, path)
	rest, spellsLevels := strings.CutPrefix(path, levels+".")
	switch {
	case len(found) > 0 && !found[0].byRow:
		return found
	case path == levels:
		return []route{r.toElements()}
	case spellsLevels:
		return f.follow(r, element, rest)
	default:
		return found
	}
}

// followInEntries takes a path that spells out a map's own level, such as
// "labels.key_value.key", for the keys or the values of all its entries.
func (f Fold) followInEntries(r route, d *field, path string) []route {
	rest, spellsLevel := strings.CutPrefix(path, d.name+".")
	if !spellsLevel || r.byRow {
		return nil
	}
	return slices.DeleteFunc(f.followInGroup(r, d, rest), func(found route) bool { return found.byRow })
}

// followInMap takes the first step of a path for the key of an entry.
func (f Fold) followInMap(r route, d *field, path string) (found []route) {
	values := d.children[1]
	r.byRow = true
	whole := r.into(values, path).toElements()
	if whole.end().holdsKeys() {
		whole.inside = whole.end().scalar.json && strings.Contains(path, ".")
		return []route{whole}
	}
	for key, rest := range splits(path) {
		// The selector matches the same values however the path is cut.
		for _, longer := range f.follow(r.into(values, key), values, rest) {
			sameEnd := func(other route) bool { return other.end() == longer.end() }
			if !slices.ContainsFunc(found, sameEnd) {
				found = append(found, longer)
			}
		}
	}
	if len(found) == 0 && !strings.Contains(path, ".") {
		return []route{whole}
	}
	return found
}

// holdsKeys reports whether a path may end at the field.
func (d *field) holdsKeys() bool { return d.shape == scalar || d.shape == variant }

// paths appends the paths of the values below d, for a message.
func (d *field) paths(dst []string, prefix string) []string {
	switch {
	case len(dst) > maxListedPaths:
		return dst
	case d.holdsKeys():
		return append(dst, prefix)
	case d.shape == wrapper:
		return d.children[0].paths(dst, prefix)
	case d.shape == mapEntry:
		return d.children[1].paths(dst, prefix+".KEY")
	}
	if prefix != "" {
		prefix += "."
	}
	for _, child := range d.children {
		dst = child.paths(dst, prefix+child.name)
	}
	return dst
}

const maxListedPaths = 20

func abridge(paths []string) string {
	if len(paths) > maxListedPaths {
		paths = append(paths[:maxListedPaths], "...")
	}
	return strings.Join(paths, ", ")
}
