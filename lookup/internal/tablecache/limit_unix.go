//go:build unix

package tablecache

import (
	"math"

	"golang.org/x/sys/unix"
)

func descriptorLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 256 // the lowest default of any common system
	}
	return int(min(limit.Cur, math.MaxInt32))
}
