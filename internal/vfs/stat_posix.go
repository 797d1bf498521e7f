//go:build !windows

package vfs

import "os"

func stat(path string) (Status, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Status{}, err
	}
	return statusOf(info), nil
}

func statFile(f *os.File) (Status, error) {
	info, err := f.Stat()
	if err != nil {
		return Status{}, err
	}
	return statusOf(info), nil
}
