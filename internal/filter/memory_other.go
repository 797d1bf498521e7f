//go:build !linux

package filter

func preferHugePages([]byte) {}
