//go:build !linux

package s3test

import "os/exec"

// EndWithParent does nothing: only Linux ties a child's life to its parent's.
func EndWithParent(*exec.Cmd) {}
