package parquet

import (
	"context"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/skipstone/skipstone/internal/fault"
)

// Column is the column of a file's keys. It is safe for concurrent use.
type Column struct {
	file *File
	at   selection
}

// Column finds a column by its name, or by a path such as "resource.trace_id".
// An exact top-level name wins. A path goes through lists, so that each element
// is a key, and may end with a key of a map.
//
// Floats, booleans and INT96 timestamps are refused.
func (f *File) Column(path string) (*Column, error) {
	found, ok := f.root.follow(path)
	switch {
	case !ok:
		return nil, fault.Invalid("there is no column %q; the columns are %s", path, abridge(f.root.paths(nil, "")))
	case found.shape != scalar:
		return nil, fault.Invalid("the column %q is not one value; it holds %s", path, abridge(found.paths(nil, path+".")))
	case found.mapKeys != nil && found.mapKeys.scalar.key == 0:
		return nil, fault.Invalid("the map in %q has keys of the type %s, which a path cannot name", path, found.mapKeys.Type())
	case found.scalar.key != 0:
		return &Column{file: f, at: found}, nil
	case found.Type().Kind() == parquet.Boolean, found.Type().Kind() == parquet.Int96:
		return nil, fault.Invalid("the column %q has the type %s, which cannot be a key", path, found.Type())
	default:
		return nil, fault.Invalid("the column %q holds floats (%s), which cannot be keys: they have no one spelling", path, found.Type())
	}
}

// paths appends the paths of the values below d.
func (d *field) paths(dst []string, prefix string) []string {
	for _, child := range d.children {
		if inner := child.unwrap(); inner.shape == scalar {
			dst = append(dst, prefix+child.Name())
		} else {
			dst = inner.paths(dst, prefix+child.Name()+".")
		}
	}
	return dst
}

func abridge(paths []string) string {
	const most = 20
	if len(paths) > most {
		paths = append(paths[:most], "...")
	}
	return strings.Join(paths, ", ")
}

// Type says how the column's keys are spelled. A host records it, to spell
// what it looks up in the same way.
func (c *Column) Type() KeyType { return c.at.scalar.key }

// Repeated reports whether the column is in a list, so that a row may have several keys.
func (c *Column) Repeated() bool {
	if c.at.mapKeys != nil { // the entries repeat, and only one has the key
		return c.at.MaxRepetitionLevel() > 1
	}
	return c.at.MaxRepetitionLevel() > 0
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
		for _, key := range rows.Keys() {
			if err := add(rowGroup, key); err != nil {
				return err
			}
		}
	}
	return rows.Err()
}
