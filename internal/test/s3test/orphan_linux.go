package s3test

import (
	"os/exec"
	"syscall"
)

// EndWithParent has cmd killed if the test binary dies without tidying up.
func EndWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
