package lsm

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/segment/sst/internal/manifest"
)

// Omission is something that could not be checked. It is no fault.
type Omission struct {
	File   string
	Reason string
}

// Log is a write-ahead log in a database's folder.
type Log struct {
	Path   string
	Number uint64
	manifest.LogStart
	// Err is why its start could not be read.
	Err error
}

// HasLogs reports whether the folder has any write-ahead log, needed or not.
func (d *Database) HasLogs() bool {
	return slices.ContainsFunc(d.names, func(name string) bool {
		_, isLog := logNumber(name)
		return isLog
	})
}

// NeededLogs reads the start of each write-ahead log that the engine would replay.
func (d *Database) NeededLogs() []Log {
	var logs []Log
	for _, name := range d.names {
		number, isLog := logNumber(name)
		if !isLog || number < d.FirstLog {
			continue
		}
		l := Log{Path: filepath.Join(d.Dir, name), Number: number}
		l.LogStart, l.Err = readLogStart(l.Path, number, d.Engine)
		if !errors.Is(l.Err, fs.ErrNotExist) { // as when a running database is done with it
			logs = append(logs, l)
		}
	}
	return logs
}

func logNumber(name string) (number uint64, isLog bool) {
	stem, hasExtension := strings.CutSuffix(name, ".log")
	digits, _, _ := strings.Cut(stem, "-") // after a failover, Pebble's logs have a second number
	number, err := strconv.ParseUint(digits, 10, 64)
	return number, hasExtension && err == nil
}

func readLogStart(path string, number uint64, engine Engine) (manifest.LogStart, error) {
	f, err := vfs.Open(path)
	if err != nil {
		return manifest.LogStart{}, err
	}
	defer func() { _ = f.Close() }()
	return manifest.ReadLogStart(f, number, engine)
}

// LogOmissions lists the write-ahead logs that may hold writes which are in no table.
func (d *Database) LogOmissions() []Omission {
	var omissions []Omission
	for _, l := range d.NeededLogs() {
		switch {
		case l.Err != nil:
			omissions = append(omissions, Omission{File: l.Path, Reason: fmt.Sprintf("a write-ahead log that cannot be read: %v", l.Err)})
		case l.HasWrites:
			omissions = append(omissions, Omission{File: l.Path, Reason: "a write-ahead log, whose writes may be in no table yet"})
		}
	}
	for _, dir := range d.LogDirs() {
		omissions = append(omissions, Omission{File: dir, Reason: "write-ahead logs, which the options keep there"})
	}
	return omissions
}
