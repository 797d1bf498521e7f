// Package pagecache drops a folder's files from the operating system's page
// cache, and finds out how much of them it holds.
package pagecache

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Drop evicts every file under dir. It succeeds only if it could confirm that
// no page of them is left. It changes no file.
func Drop(dir string) error {
	if err := eachFile(dir, evict); err != nil {
		return err
	}
	resident, total, err := Resident(dir)
	if err == nil && resident > 0 {
		err = fmt.Errorf("%d of %d pages still count as cached, as they do on a file system in memory and for another user's files", resident, total)
	}
	return err
}

// Resident counts the pages of the files under dir, and those that are cached.
func Resident(dir string) (resident, total int64, err error) {
	err = eachFile(dir, func(f *os.File) error {
		r, t, err := residentPages(f)
		resident, total = resident+r, total+t
		return err
	})
	return resident, total, err
}

// Fill reads every file under dir.
func Fill(dir string) error {
	return eachFile(dir, func(f *os.File) error {
		_, err := io.Copy(io.Discard, f)
		return err
	})
}

// eachFile follows symbolic links, as a store does when it opens its files.
func eachFile(dir string, visit func(*os.File) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case info.IsDir():
			err = eachFile(path, visit)
		case info.Mode().IsRegular():
			var f *os.File
			if f, err = os.Open(path); err == nil {
				err = errors.Join(visit(f), f.Close())
			}
		}
		// A writer may remove a file at any time.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
