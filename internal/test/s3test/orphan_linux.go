package s3test

import (
	"os/exec"
	"syscall"
)

// endWithParent has cmd killed if the test binary dies without tidying up.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
