package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/internal/fault"
)

// checkPagePath refuses an --html that cannot be a file, before the long work
// that it would waste. It creates nothing.
func checkPagePath(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fault.Invalid("--html %s is a directory", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fault.Invalid("--html %s: there is no directory %s", path, filepath.Dir(path))
	}
	return nil
}

// writePage touches the file only once the page is whole.
func writePage(path string, write func(io.Writer) error) error {
	var page bytes.Buffer
	if err := write(&page); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}
