package front

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const logSuffix = ".log"

// checkLogs returns an error if a read-only database may have keys in its
// memtables. They are in no table, and cannot be flushed to one.
func (f *Front) checkLogs() error {
	if f.db.LogsElsewhere {
		return fmt.Errorf("the database is read-only, and may have logs in other folders: %w", errors.ErrUnsupported)
	}
	f.events.mu.Lock()
	logs := f.events.logs
	f.events.mu.Unlock()

	for _, path := range logs {
		empty, err := f.logIsEmpty(path)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !empty {
			return fmt.Errorf("the database is read-only, and the writes in %s are in no table: %w", path, errors.ErrUnsupported)
		}
	}
	return nil
}

// The header of a log's chunk has a checksum of 4 bytes, a length of 2, and a
// type. From firstNumberedType up, the number of the log follows.
const (
	chunkTypeOffset   = 6
	chunkNumberOffset = 7
	chunkHeaderBytes  = 11
	firstNumberedType = 5
)

// logIsEmpty is true only of a log from which Pebble replays nothing: one with
// no bytes, or whose first chunk has another log's number. That is how Pebble
// marks the end of a log, and how it knows the remains of a reused file.
func (f *Front) logIsEmpty(path string) (bool, error) {
	file, err := f.db.FS.Open(path)
	if err != nil {
		return false, err
	}
	header, err := io.ReadAll(io.LimitReader(file, chunkHeaderBytes))
	if err := errors.Join(err, file.Close()); err != nil {
		return false, err
	}
	if len(header) == 0 {
		return true, nil
	}

	number, err := strconv.ParseUint(strings.TrimSuffix(f.db.FS.PathBase(path), logSuffix), 10, 64)
	numbered := err == nil && len(header) == chunkHeaderBytes && header[chunkTypeOffset] >= firstNumberedType
	return numbered && binary.LittleEndian.Uint32(header[chunkNumberOffset:]) != uint32(number), nil
}
