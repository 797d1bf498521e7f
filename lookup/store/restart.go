package store

import (
	"errors"
	"fmt"
)

// errOvertaken means that work on one generation no longer fits the store, because
// other writers have moved on.
var errOvertaken = fmt.Errorf("%w: the store kept changing", ErrConflict)

// maxAttempts bounds how often work starts over for that.
const maxAttempts = 4

// restartIfOvertaken runs work, which begins from the newest generation, until it
// gives anything but errOvertaken.
func restartIfOvertaken[Result any](work func() (Result, error)) (Result, error) {
	for attempt := 1; ; attempt++ {
		result, err := work()
		if !errors.Is(err, errOvertaken) || attempt == maxAttempts {
			return result, err
		}
	}
}
