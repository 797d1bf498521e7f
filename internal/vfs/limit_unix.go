//go:build unix

package vfs

import (
	"math"

	"golang.org/x/sys/unix"
)

// DescriptorLimit is how many files the process may hold open.
func DescriptorLimit() int {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 256 // the lowest default of any common system
	}
	return int(min(limit.Cur, math.MaxInt32))
}
