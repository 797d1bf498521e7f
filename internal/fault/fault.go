// Package fault defines the classes of error that every package shares, so
// that errors.Is tells them apart whichever package a caller took them from.
package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// The classes. Public packages re-export the ones that they return.
var (
	ErrDamaged      = errors.New("damaged")
	ErrNewerVersion = errors.New("written by a newer version")
	ErrIO           = errors.New("I/O error")
	ErrInvalid      = errors.New("invalid argument")
	ErrClosed       = errors.New("used after it was closed")
	ErrExpired      = errors.New("the snapshot has expired")
)

// NoOffset marks a fault of a whole file.
const NoOffset = -1

// Error is a fault of one class at a place in stored data.
type Error struct {
	Class  error
	File   string // empty for bytes that came from no known file
	Offset int64
	Cause  error
}

// Error gives the place, as far as it is known, then the class and the cause.
func (e *Error) Error() string {
	var place []string
	if e.File != "" {
		place = append(place, e.File)
	}
	if e.Offset != NoOffset {
		place = append(place, fmt.Sprintf("at offset %d", e.Offset))
	}
	if len(place) == 0 {
		return fmt.Sprintf("%v: %v", e.Class, e.Cause)
	}
	return fmt.Sprintf("%s: %v: %v", strings.Join(place, " "), e.Class, e.Cause)
}

// Unwrap exposes both the class and the cause.
func (e *Error) Unwrap() []error { return []error{e.Class, e.Cause} }

// Damaged reports stored bytes that cannot be what a writer wrote.
func Damaged(file string, offset int64, format string, args ...any) error {
	return &Error{Class: ErrDamaged, File: file, Offset: offset, Cause: fmt.Errorf(format, args...)}
}

// Newer reports an intact structure, such as "segment", whose format version
// is above the known one.
func Newer(file string, offset int64, what string, version, known uint64) error {
	cause := fmt.Errorf("%s format version %d, and this build reads up to %d", what, version, known)
	return &Error{Class: ErrNewerVersion, File: file, Offset: offset, Cause: cause}
}

// IO reports a failed storage call. It returns nil, a cancellation and an
// error that already has a class unchanged, so that none has two classes.
func IO(file string, offset int64, err error) error {
	if err == nil || hasClass(err) || errors.Is(err, context.Canceled) {
		return err
	}
	return &Error{Class: ErrIO, File: file, Offset: offset, Cause: err}
}

// At places an error from a parser of bare bytes in the file that the bytes
// came from, starting at offset. Other errors are returned unchanged.
func At(file string, offset int64, err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.File != "" {
		return err
	}
	if offset != NoOffset && e.Offset != NoOffset {
		offset += e.Offset
	}
	return &Error{Class: e.Class, File: file, Offset: offset, Cause: e.Cause}
}

// Invalid reports a bad option or bad input. The message stands alone.
func Invalid(format string, args ...any) error {
	return invalid{fmt.Errorf(format, args...)}
}

type invalid struct{ error }

func (e invalid) Unwrap() []error { return []error{ErrInvalid, e.error} }

func hasClass(err error) bool {
	for _, class := range []error{ErrDamaged, ErrNewerVersion, ErrIO, ErrInvalid, ErrClosed, ErrExpired} {
		if errors.Is(err, class) {
			return true
		}
	}
	return false
}
