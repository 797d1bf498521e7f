package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/skipstone/skipstone/cmd/skipstone/internal/report"
	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/lookup/store"
)

// exitCode is the status of the process. Returned as an error, it ends a
// command that has already said what there is to say.
type exitCode int

const (
	exitDone exitCode = iota
	exitAbsent
	exitUsage
	exitDamaged
	exitIO
	exitNewerVersion
	exitCommitUnknown

	// As in a shell, an end by a signal is 128 plus its number.
	exitSignal     exitCode = 128
	exitClosedPipe          = exitSignal + exitCode(syscall.SIGPIPE)
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// isBareExit reports whether err is only an exit code, with nothing to print.
func isBareExit(err error) bool { return errors.As(err, new(exitCode)) }

// report prints err, if it is worth printing, and returns its exit code.
func (a *app) report(ctx context.Context, err error) exitCode {
	if err == nil {
		return exitDone
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return code
	}

	code := classify(err)
	if code == exitCommitUnknown {
		// This outranks an interruption, which promises an unchanged store.
		a.stderr.printf("%v", err)
		return code
	}
	if signalled, ok := errors.AsType[exitCode](context.Cause(ctx)); ok {
		a.stderr.printf("interrupted")
		return signalled
	}
	if isClosedStdout(err) {
		return exitClosedPipe
	}
	a.stderr.printf("%v", err)
	return code
}

// classify returns the exit code for an error's class.
func classify(err error) exitCode {
	switch {
	case errors.Is(err, store.ErrCommitUnknown):
		return exitCommitUnknown
	case errors.Is(err, fault.ErrNewerVersion):
		return exitNewerVersion
	case errors.Is(err, fault.ErrDamaged):
		return exitDamaged
	case errors.Is(err, fault.ErrInvalid):
		return exitUsage
	default:
		return exitIO
	}
}

// exitFor ends a command that has printed these faults.
func exitFor(faults report.Faults) error {
	if class := faults.Class(); class != nil {
		return classify(class)
	}
	return nil
}

// isClosedStdout tells a reader that has seen enough, such as head, from a
// broken connection to storage, which is EPIPE too.
func isClosedStdout(err error) bool {
	pathErr, ok := errors.AsType[*os.PathError](err)
	return ok && pathErr.Path == os.Stdout.Name() && isBrokenPipe(pathErr.Err)
}

// catchSignals returns a context that the first interruption cancels, with
// the exit code as its cause. A second one ends the process at once.
func catchSignals(parent context.Context) (context.Context, func()) {
	// With SIGPIPE ignored the write fails instead, and deferred clean-up runs.
	signal.Ignore(syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case s := <-signals:
			number, _ := s.(syscall.Signal)
			cancel(exitSignal + exitCode(number))
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}
