package fault

import (
	"errors"
	"fmt"
)

// Unsupported reports a file that may be intact, in a format or with a feature
// that this build does not read. It is an ErrInvalid and an errors.ErrUnsupported.
func Unsupported(file, format string, args ...any) error {
	return Invalid("%s: %w: %s", file, errors.ErrUnsupported, fmt.Sprintf(format, args...))
}
