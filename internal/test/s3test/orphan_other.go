//go:build !linux

package s3test

import "os/exec"

// endWithParent does nothing: only Linux ties a child's life to its parent's.
func endWithParent(*exec.Cmd) {}
