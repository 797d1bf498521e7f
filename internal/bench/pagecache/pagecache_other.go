//go:build !linux

package pagecache

import (
	"errors"
	"fmt"
	"os"
)

var errNotLinux = fmt.Errorf("%w: it needs Linux", errors.ErrUnsupported)

func evict(*os.File) error { return errNotLinux }

func residentPages(*os.File) (resident, total int64, err error) { return 0, 0, errNotLinux }
