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
	if err != nil {
		return err
	}
	if resident > 0 {
		return fmt.Errorf("%d of %d pages still count as cached, as they do on a file system in memory and for another user's files",
			resident, total)
	}
	return nil
}

// Resident counts the pages of the files under dir, and those that are cached.
func Resident(dir string) (resident, total int64, err error) {
	err = eachFile(dir, func(f *os.File) error {
		fileResident, fileTotal, err := residentPages(f)
		resident += fileResident
		total += fileTotal
		return err
	})
	return resident, total, err
}

// Fill brings every file under dir into the cache, by reading it.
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
		err := visitPath(filepath.Join(dir, entry.Name()), visit)
		// A writer may remove a file at any time.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func visitPath(path string, visit func(*os.File) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return eachFile(path, visit)
	}
	if !info.Mode().IsRegular() {
		return nil
	}

	f, err := os.Open(path)
	if err != nil {
		return err
	}
	err = visit(f)
	return errors.Join(err, f.Close())
}
