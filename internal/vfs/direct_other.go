//go:build !unix

package vfs

func fillDirectly(uintptr, []byte, int64) bool { return false }
