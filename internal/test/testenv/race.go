//go:build race

package testenv

// Race reports whether the race detector is on. It adds allocations.
const Race = true
