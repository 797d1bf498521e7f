package parquet

import (
	"context"
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// Column is a column of a file's keys. It is safe for concurrent use.
type Column struct {
	file  *File
	route route
	fold  Fold
}

// Column finds a column by its name, or by a path such as "resource.trace_id".
// An exact top-level name wins. A path leads to the same values as in the row's
// JSON: through lists, so that each element is a key, and to the members of a
// map, a VARIANT or a column of JSON.
func (f *File) Column(path string) (*Column, error) {
	found, err := f.ColumnsLike(path, nil)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, fault.Invalid("there is no column %q; the columns are %s", path, abridge(f.root.paths(nil, "")))
	case len(found) > 1:
		return nil, fault.Invalid("%d columns are named %q; choose one by its number", len(found), path)
	}
	return found[0], nil
}

// ColumnAt returns the top-level column at a position, from 0.
func (f *File) ColumnAt(position int) (*Column, error) {
	if position < 0 || position >= len(f.root.children) {
		return nil, fault.Invalid("there is no column at position %d among %d", position, len(f.root.children))
	}
	d := f.root.children[position]
	return f.newColumn(route{}.into(d, string(d.member)).toElements(), nil)
}

// ColumnsLike is Column for files whose schemas vary: it returns all the columns
// that a path names, which may be none. If it names none exactly, names are
// compared as fold gives them, as those within a row always are. Fold may be nil.
func (f *File) ColumnsLike(path string, fold Fold) ([]*Column, error) {
	routes := Fold(nil).follow(route{}, f.root, path)
	if len(routes) == 0 && fold != nil {
		routes = fold.follow(route{}, f.root, path)
	}

	var columns []*Column
	for _, r := range routes {
		c, err := f.newColumn(r, fold)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (f *File) newColumn(r route, fold Fold) (*Column, error) {
	c := &Column{file: f, route: r, fold: fold}
	if end := r.end(); !end.holdsKeys() && !c.inDocument() {
		return nil, fault.Invalid("the column %q is not one value; it holds %s", c.Path(), abridge(end.paths(nil, c.Path())))
	}
	return c, nil
}

// inDocument reports whether the keys are in a variant or in JSON text, where
// each row has a type of its own.
func (c *Column) inDocument() bool { return c.route.end().shape == variant || c.route.inside }

// Path returns the column's path, with the names that a row's JSON has.
func (c *Column) Path() string { return strings.Join(c.route.names, ".") }

// Type says how the column's keys are spelled. A host records it, to spell
// what it looks up in the same way. It is Text for values in a VARIANT or in JSON.
func (c *Column) Type() KeyType {
	if c.inDocument() {
		return Text
	}
	return c.route.end().scalar.key
}

// InSchema reports whether the schema has the whole path. If not, it leads into
// a map, a VARIANT or JSON, and only the rows can show that it is not mistyped.
func (c *Column) InSchema() bool { return !c.route.byRow }

// Repeated reports whether the column is in a list, so that a row may have
// several keys. Within a VARIANT or JSON, any row may have several.
func (c *Column) Repeated() bool {
	return slices.ContainsFunc(c.route.fields, func(d *field) bool {
		// The entries of a map repeat, and only one has the key that a path names.
		return d.repeated && (d.shape != mapEntry || !c.route.byRow)
	})
}

// Keys returns what an index's Batch.Add takes: a function that adds every key
// of the file, with its row group as the part.
func (c *Column) Keys(ctx context.Context) func(add func(part int64, key []byte) error) error {
	return func(add func(part int64, key []byte) error) error {
		for rowGroup := range c.file.RowGroups() {
			if err := c.addKeys(ctx, rowGroup, add); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *Column) addKeys(ctx context.Context, rowGroup int64, add func(part int64, key []byte) error) error {
	rows := c.NewCursor(ctx, rowGroup)
	defer rows.Close()
	for rows.Next() {
		for i := range rows.KeyCount() {
			if err := add(rowGroup, rows.Key(i).Text); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}

// NewCursor returns a cursor before the first row of a row group.
func (c *Column) NewCursor(ctx context.Context, rowGroup int64) *Cursor {
	return c.file.NewCursor(ctx, rowGroup, c)
}
