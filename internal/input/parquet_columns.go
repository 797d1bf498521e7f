package input

import (
	"slices"
	"strings"

	"github.com/skipstone/skipstone/internal/jsonstring"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// parquetColumns is what the options choose in one Parquet file.
type parquetColumns struct {
	described []Column // one for each key that was asked for

	// read has the columns of the keys. A name may choose several, or none. After them
	// comes the value's column if it is binary, since the row's JSON cannot hold that.
	read  []*parquet.Column
	asked []int // for each column of keys, the index of the key that chose it

	member member // any other value, which is found in the row's JSON
}

func (p *parquetColumns) hasBinaryValue() bool { return len(p.read) > len(p.asked) }

func chooseParquetColumns(file *parquet.File, opts settings) (parquetColumns, error) {
	p := parquetColumns{described: make([]Column, len(opts.keys))}
	for i, chosen := range opts.keys {
		columns, err := findParquetKeys(file, chosen, opts)
		if err != nil {
			return parquetColumns{}, err
		}
		for _, found := range columns {
			p.read = append(p.read, found)
			p.asked = append(p.asked, i)
		}
		if len(columns) > 0 {
			p.described[i] = Column{Name: columns[0].Path(), Type: columns[0].Type(), Found: columns[0].InSchema()}
		}
	}
	if opts.Value == "" {
		return p, nil
	}
	return p, p.chooseValue(file, valueColumnOf(opts.Options))
}

func findParquetKeys(file *parquet.File, chosen column, opts settings) ([]*parquet.Column, error) {
	if !opts.lenient {
		key, err := findStrictKey(file, chosen)
		return []*parquet.Column{key}, err
	}

	columns, err := findAllKeys(file, chosen)
	// A column that was text may have become a group, and then another key names its member.
	leadsInside := func(other column) bool { return strings.HasPrefix(foldName(other.choice), foldName(chosen.choice)+".") }
	if err != nil && !slices.ContainsFunc(opts.keys, leadsInside) {
		return nil, columnProblem(0, "%v", err)
	}
	return columns, nil
}

// findAllKeys returns every column that a choice may mean. It fails only for one that is not a value.
func findAllKeys(file *parquet.File, chosen column) ([]*parquet.Column, error) {
	positions := chosen.findAll(file.Columns())
	if len(positions) == 0 && strings.Contains(chosen.choice, ".") {
		return file.ColumnsLike(chosen.choice, appendFoldedName)
	}

	var columns []*parquet.Column
	for _, position := range positions {
		found, err := file.ColumnAt(position)
		if err != nil {
			return nil, err
		}
		columns = append(columns, found)
	}
	return columns, nil
}

// appendFoldedName appends the foldName of a name. For ASCII it allocates nothing.
func appendFoldedName(dst, name []byte) []byte {
	if !isASCII(name) {
		return append(dst, foldName(string(name))...)
	}
	for _, c := range name {
		if letter := foldedASCII[c]; letter >= 0 {
			dst = append(dst, byte(letter))
		}
	}
	return dst
}

func findStrictKey(file *parquet.File, chosen column) (*parquet.Column, error) {
	key, _, err := findOneColumn(file, chosen)
	if err == nil && key.Repeated() {
		return nil, problem(0, "the column %q is a list, and a row must have one key; choose another with --key", key.Path())
	}
	return key, err
}

// findOneColumn also returns the column's path in a row's JSON. It has that for a
// column that cannot be a key too, and is empty for a name that the file lacks.
func findOneColumn(file *parquet.File, chosen column) (found *parquet.Column, path string, err error) {
	names := file.Columns()
	if chosen.isPath(names) {
		path = chosen.choice
		found, err = file.Column(path)
	} else {
		position, findErr := chosen.find(names, 0)
		if findErr != nil {
			return nil, "", findErr
		}
		path = jsonstring.MemberNames(names)[position]
		found, err = file.ColumnAt(position)
	}
	if err != nil {
		return nil, path, columnProblem(0, "%v", err)
	}
	return found, path, nil
}

func (p *parquetColumns) chooseValue(file *parquet.File, chosen column) error {
	values, path, err := findOneColumn(file, chosen)
	if path == "" {
		return err
	}
	p.member = member{column: chosen, path: newJSONPath(path)}
	if err == nil && values.Type() == parquet.Bytes && !values.Repeated() {
		p.read = append(p.read, values)
	}
	return nil
}
