package vfs

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/windows"
)

// openForReading avoids os.Open, which leaves out FILE_SHARE_DELETE: nobody
// could remove a file while a reader had it open.
func openForReading(path string) (*os.File, error) {
	return createFile(path, windows.GENERIC_READ, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
}

// createFile opens a file, and lets others read, write and delete it meanwhile.
func createFile(path string, access, disposition, flags uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, share, nil, disposition, flags, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func createTemp(prefix string) (*os.File, error) {
	path := filepath.Join(os.TempDir(), prefix+rand.Text())
	const flags = windows.FILE_ATTRIBUTE_TEMPORARY | windows.FILE_FLAG_DELETE_ON_CLOSE
	return createFile(path, windows.GENERIC_READ|windows.GENERIC_WRITE, windows.CREATE_NEW, flags)
}

// writeBack can do nothing: only a handle that may write can flush.
func writeBack(*os.File) {}

func readFile(path string) (data []byte, err error) {
	err = whileShared(func() error {
		data, err = os.ReadFile(path)
		return err
	})
	return data, err
}

func rename(oldPath, newPath string) error {
	from, fromErr := windows.UTF16PtrFromString(oldPath)
	to, toErr := windows.UTF16PtrFromString(newPath)
	err := errors.Join(fromErr, toErr)
	if err == nil {
		err = whileShared(func() error {
			return windows.MoveFileEx(from, to, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
		})
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: oldPath, New: newPath, Err: err}
	}
	return nil
}

// whileShared retries for about two seconds, because Windows cannot replace a
// file that is being read, nor open one that is being replaced.
func whileShared(op func() error) error {
	for wait := time.Millisecond; ; wait *= 2 {
		err := op()
		shared := errors.Is(err, windows.ERROR_ACCESS_DENIED) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		if !shared || wait > time.Second {
			return err
		}
		time.Sleep(wait)
	}
}

// syncDir has nothing to do: Windows cannot flush a directory, and rename
// writes through instead.
func syncDir(string) error { return nil }

func tryLock(f *os.File) error {
	const how = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(f.Fd()), how, 0, 1, 0, new(windows.Overlapped))
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return errLockHeld
	}
	return err
}

func unlock(f *os.File) error {
	return windows.UnlockFileEx(windows.Handle(f.Fd()), 0, 1, 0, new(windows.Overlapped))
}
