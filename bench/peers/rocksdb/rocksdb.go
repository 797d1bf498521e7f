//go:build rocksdb

// Package rocksdb sets RocksDB 11 beside a store, on the same records and in the
// same process. It needs that library and a C++ compiler, so it is built only
// under the tag rocksdb. scripts/figures has the command.
package rocksdb

// #cgo CXXFLAGS: -std=c++20 -O2
// #cgo LDFLAGS: -lrocksdb
// #include <stdlib.h>
// #include "shim.h"
import "C"

import (
	"errors"
	"unsafe"

	"github.com/skipstone/skipstone/internal/workload"
)

// db is a database whose every call takes many keys, so that the cost of
// crossing into C++ is not counted against RocksDB.
type db struct{ c *C.shim_db }

func open(dir string) (db, error) {
	path := C.CString(dir)
	defer C.free(unsafe.Pointer(path))
	var d db
	err := errorOf(C.shim_open(path, workload.BitsPerKey, workload.CacheBytes, &d.c))
	return d, err
}

func (d db) close() { C.shim_close(d.c) }

// ingest adds a table to the last level. Its keys are in order, and above all others.
func (d db) ingest(keys, values []byte, valueEnds []uint32) error {
	ends := (*C.uint32_t)(&valueEnds[0])
	return errorOf(C.shim_ingest(d.c, chars(keys), workload.KeyBytes, chars(values), ends, C.size_t(len(valueEnds))))
}

// count looks each key up with Get, and returns how many are present.
func (d db) count(keys []byte) (int, error) {
	var found C.size_t
	err := errorOf(C.shim_count(d.c, chars(keys), workload.KeyBytes, C.size_t(len(keys)/workload.KeyBytes), &found))
	return int(found), err
}

func chars(p []byte) *C.char { return (*C.char)(unsafe.Pointer(&p[0])) }

func errorOf(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.free(unsafe.Pointer(message))
	return errors.New(C.GoString(message))
}
