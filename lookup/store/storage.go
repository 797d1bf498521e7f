package store

import "github.com/skipstone/skipstone/lookup/storage"

// Storage holds one store's files. Package storage says how to implement it.
type Storage = storage.Storage

// Upload is a file that is being written to a Storage.
type Upload = storage.Upload

// Version identifies one state of the manifest to its Storage.
type Version = storage.Version

// FileInfo describes a file in a Storage.
type FileInfo = storage.FileInfo

// Dir returns the Storage of a local directory, which the first write creates.
// Any number of processes may share it. Reading creates nothing.
func Dir(path string) Storage { return storage.Dir(path) }
