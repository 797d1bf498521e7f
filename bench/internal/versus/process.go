package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
)

// process is a running driver. It ends when its input is closed.
type process struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  io.Reader
}

func start(program, dir, options string) *process {
	cmd := exec.Command(program, dir, options)
	cmd.Stderr = os.Stderr
	requests, err := cmd.StdinPipe()
	check(err)
	replies, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	return &process{cmd, requests, replies}
}

// do waits until the driver has carried out a request.
func (p *process) do(operation string, n int) {
	_, err := fmt.Fprintln(p.requests, operation, n)
	if err == nil {
		_, err = io.ReadFull(p.replies, make([]byte, 1))
	}
	if err != nil {
		log.Fatalf("%s failed at %q: %v", p.cmd.Path, operation, err)
	}
}

func (p *process) stop() error { return errors.Join(p.requests.Close(), p.cmd.Wait()) }
