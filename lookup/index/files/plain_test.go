package files_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// This file is the plain reader that searches are compared with. It uses nothing of
// this module, and knows only the files that scan_test.go writes.

// plainRow is a row by its columns, or else a line that is none.
type plainRow struct {
	file    string
	columns map[string][]string
	line    string
}

// label tells a row from all others.
func (r plainRow) label() string {
	if r.columns == nil {
		return r.line
	}
	return r.columns["serial"][0]
}

var wholeFloat = regexp.MustCompile(`^(\d+)\.0$`)

// has reports whether the row has a key in one of some columns, whatever its case.
func (r plainRow) has(key string, columns []string) bool {
	if r.columns == nil {
		return hasWord(strings.ToLower(r.line), strings.ToLower(key))
	}
	for _, column := range columns {
		for _, value := range r.columns[column] {
			if strings.EqualFold(value, key) {
				return true
			}
		}
	}
	return false
}

func hasWord(line, key string) bool {
	const wordBytes = "abcdefghijklmnopqrstuvwxyz0123456789_"
	line = " " + line + " "
	for at := 1; at+len(key) < len(line); at++ {
		if line[at:at+len(key)] == key && !strings.ContainsAny(line[at-1:at]+line[at+len(key):][:1], wordBytes) {
			return true
		}
	}
	return false
}

// readPlainly returns every row below a folder.
func readPlainly(t *testing.T, dir string) []plainRow {
	t.Helper()
	var all []plainRow
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "_SUCCESS" {
			return err
		}
		for _, row := range readFilePlainly(t, path) {
			row.file = path
			tenant, inFolder := strings.CutPrefix(filepath.Base(filepath.Dir(path)), "tenant=")
			if inFolder && row.columns != nil && len(row.columns["tenant"]) == 0 {
				row.columns["tenant"] = []string{tenant}
			}
			all = append(all, row)
		}
		return nil
	}))
	return all
}

func readFilePlainly(t *testing.T, path string) []plainRow {
	content, err := os.ReadFile(path)
	check(t, err)
	name := filepath.Base(path)
	if len(content) == 0 {
		return nil
	}
	if strings.Contains(name, ".parquet") {
		return readParquetPlainly(t, content)
	}
	if strings.HasSuffix(name, ".gz") {
		inflated, err := gzip.NewReader(bytes.NewReader(content))
		check(t, err)
		content, err = io.ReadAll(inflated)
		check(t, err)
	}

	lines := strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
	parse := func(string) map[string][]string { return nil }
	if strings.Contains(name, ".jsonl") {
		parse = parseJSONPlainly
	} else if strings.Contains(name, ".csv") {
		header := strings.Split(lines[0], ",")
		lines = lines[1:]
		parse = func(line string) map[string][]string { return parseCSVPlainly(header, line) }
	}
	var rows []plainRow
	for _, line := range lines {
		rows = append(rows, plainRow{columns: parse(line), line: line})
	}
	return rows
}

func parseJSONPlainly(line string) map[string][]string {
	var object map[string]any
	if json.Unmarshal([]byte(line), &object) != nil {
		return nil
	}
	return columnsOf(object)
}

func columnsOf(object map[string]any) map[string][]string {
	columns := map[string][]string{}
	for name, value := range object {
		values, isList := value.([]any)
		if !isList {
			values = []any{value}
		}
		for _, v := range values {
			if v != nil {
				columns[name] = append(columns[name], fmt.Sprint(v))
			}
		}
	}
	return columns
}

func parseCSVPlainly(header []string, line string) map[string][]string {
	fields, err := csv.NewReader(strings.NewReader(line)).Read()
	if err != nil || len(fields) != len(header) {
		return nil
	}
	columns := map[string][]string{}
	for i, name := range header {
		columns[name] = []string{wholeFloat.ReplaceAllString(fields[i], "$1")}
	}
	return columns
}

func readParquetPlainly(t *testing.T, content []byte) []plainRow {
	reader := parquet.NewReader(bytes.NewReader(content))
	var rows []plainRow
	for {
		object := map[string]any{}
		err := reader.Read(&object)
		if errors.Is(err, io.EOF) {
			return rows
		}
		check(t, err)
		rows = append(rows, plainRow{columns: columnsOf(object)})
	}
}
