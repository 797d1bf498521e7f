//go:build !unix

package vfs

import "math"

// DescriptorLimit is how many files the process may hold open.
func DescriptorLimit() int { return math.MaxInt32 }
