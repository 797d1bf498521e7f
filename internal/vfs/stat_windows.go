package vfs

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stat needs a handle for the change time. One without access rights can be had
// even for a file that its writer does not share.
func stat(path string) (Status, error) {
	f, err := createFile(path, 0, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
	if err != nil {
		return Status{}, err
	}
	defer func() { _ = f.Close() }()
	return statFile(f)
}

// fileBasicInfo is FILE_BASIC_INFO.
type fileBasicInfo struct {
	created, accessed, modified, changed int64
	attributes, _                        uint32
}

// statFile keeps the portable values where a file system, such as FAT, has no others.
func statFile(f *os.File) (Status, error) {
	info, err := f.Stat()
	if err != nil {
		return Status{}, err
	}
	status := portableStatus(info)
	handle := windows.Handle(f.Fd())

	var identity windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &identity); err == nil {
		status.Device = uint64(identity.VolumeSerialNumber)
		status.Inode = uint64(identity.FileIndexHigh)<<32 | uint64(identity.FileIndexLow)
	}

	var basic fileBasicInfo
	err = windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	if err == nil && basic.changed != 0 {
		changed := windows.Filetime{LowDateTime: uint32(basic.changed), HighDateTime: uint32(basic.changed >> 32)}
		status.Changed = time.Unix(0, changed.Nanoseconds())
	}
	return status, nil
}
