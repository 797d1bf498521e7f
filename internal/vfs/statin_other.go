//go:build !linux

package vfs

import (
	"os"
	"path/filepath"
)

func statIn(dir *os.File, name string) (Status, error) { return stat(filepath.Join(dir.Name(), name)) }
