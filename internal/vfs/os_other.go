//go:build (!unix && !windows) || aix

package vfs

import (
	"errors"
	"os"
)

// These systems have no lock that ends with its process, so a store in a
// directory can be read but not written.

func openForReading(path string) (*os.File, error) { return os.Open(path) }
func readFile(path string) ([]byte, error)         { return os.ReadFile(path) }
func rename(oldPath, newPath string) error         { return os.Rename(oldPath, newPath) }
func writeBack(f *os.File)                         { _ = f.Sync() }
func syncDir(string) error                         { return errors.ErrUnsupported }
func tryLock(*os.File) error                       { return errors.ErrUnsupported }
func unlock(*os.File) error                        { return errors.ErrUnsupported }
