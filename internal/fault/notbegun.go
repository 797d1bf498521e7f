package fault

import "errors"

// NotBegun marks the error of a swap that failed before it could change
// anything, which spares the store finding out what became of it.
func NotBegun(err error) error { return notBegun{err} }

// IsNotBegun reports whether NotBegun has marked err, so that the swap which
// failed is known to have changed nothing.
func IsNotBegun(err error) bool {
	_, marked := errors.AsType[notBegun](err)
	return marked
}

type notBegun struct{ error }

func (e notBegun) Unwrap() error { return e.error }
