package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/skipstone/skipstone/internal/fault"
)

// checkPagePath refuses an --html that cannot be a file, before the long work
// that it would waste, and one that would destroy data, as when its value was
// forgotten and the next argument took its place. It creates nothing.
func checkPagePath(path string) error {
	if path == "-" {
		return fault.Invalid("--html needs a file's name, since the report goes to standard output")
	}
	dir := filepath.Dir(path)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fault.Invalid("--html %s: there is no directory %s", path, dir)
	}

	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil // there is nothing to destroy
	case info.IsDir():
		return fault.Invalid("--html %s is a directory", path)
	case info.Mode().IsRegular() && info.Size() > 0 && !isPage(path):
		return fault.Invalid("--html %s would overwrite a file that is not a page", path)
	}
	return nil
}

// isPage reports whether a file is HTML, by its name or by how it begins.
func isPage(path string) bool {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".html" || extension == ".htm" {
		return true
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	const doctype = "<!doctype html"
	head, _ := io.ReadAll(io.LimitReader(f, int64(len(doctype))))
	return strings.EqualFold(string(head), doctype)
}

// writePage touches the file only once the page is whole.
func writePage(path string, write func(io.Writer) error) error {
	var page bytes.Buffer
	if err := write(&page); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}
