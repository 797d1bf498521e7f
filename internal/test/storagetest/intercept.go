package storagetest

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/skipstone/skipstone/lookup/storage"
	"github.com/skipstone/skipstone/segment"
)

// Op names a call to a storage, to a [Disk], or to one of their files.
type Op string

// The calls of a storage and of its files.
const (
	Open         Op = "open"
	Read         Op = "read"
	Close        Op = "close"
	Create       Op = "create"
	Write        Op = "write"
	Commit       Op = "commit"
	Abort        Op = "abort"
	ReadManifest Op = "read manifest"
	SwapManifest Op = "swap manifest"
	List         Op = "list"
	Delete       Op = "delete"
)

// Call is a call that is about to be made.
type Call struct {
	Op   Op
	Name string
	// Data is what a Write or SwapManifest writes, or a Read fills. A hook that
	// shortens it before Do makes a Write or a Read a partial one.
	Data []byte
	// Do makes the call. That of a SwapManifest may be kept and made later.
	Do func() error
}

func (c *Call) String() string { return string(c.Op) + " " + c.Name }

// Hook decides the fate of a call: it may fail it without making it, make it and
// then report failure, delay it or just watch. It is called concurrently.
type Hook func(call *Call) error

func (h Hook) run(op Op, name string, do func() error) error {
	return h(&Call{Op: op, Name: name, Do: do})
}

// transfer runs a read or a write, of which the hook may shorten the data.
func (h Hook) transfer(op Op, name string, p []byte, do func([]byte) (int, error)) (n int, err error) {
	call := &Call{Op: op, Name: name, Data: p}
	call.Do = func() (err error) {
		n, err = do(call.Data)
		return err
	}
	err = h(call)
	return n, err
}

// Intercept passes every call to storage, and to its files, through hook.
func Intercept(next storage.Storage, hook Hook) storage.Storage { return intercepted{next, hook} }

type intercepted struct {
	next storage.Storage
	hook Hook
}

func (s intercepted) Open(ctx context.Context, name string) (segment.File, error) {
	var f segment.File
	err := s.hook.run(Open, name, func() (err error) {
		f, err = s.next.Open(ctx, name)
		return err
	})
	if err != nil {
		if f != nil {
			_ = f.Close()
		}
		return nil, err
	}
	return interceptedFile{f, name, s.hook}, nil
}

func (s intercepted) Create(ctx context.Context, name string) (storage.Upload, error) {
	var u storage.Upload
	err := s.hook.run(Create, name, func() (err error) {
		u, err = s.next.Create(ctx, name)
		return err
	})
	if err != nil {
		if u != nil {
			_ = u.Abort()
		}
		return nil, err
	}
	return interceptedUpload{u, name, s.hook}, nil
}

func (s intercepted) ReadManifest(ctx context.Context, known storage.Version) ([]byte, storage.Version, error) {
	var data []byte
	var version storage.Version
	err := s.hook.run(ReadManifest, ManifestName, func() (err error) {
		data, version, err = s.next.ReadManifest(ctx, known)
		return err
	})
	if err != nil {
		return nil, known, err
	}
	return data, version, nil
}

func (s intercepted) SwapManifest(ctx context.Context, old storage.Version, data []byte) (storage.Version, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	// A request that is on its way outlives its caller's context and buffer.
	ctx, data = context.WithoutCancel(ctx), bytes.Clone(data)
	var version storage.Version
	err := s.hook(&Call{Op: SwapManifest, Name: ManifestName, Data: data, Do: func() (err error) {
		version, err = s.next.SwapManifest(ctx, old, data)
		return err
	}})
	if err != nil {
		return "", err
	}
	return version, nil
}

func (s intercepted) List(ctx context.Context, dir string) ([]storage.FileInfo, error) {
	var files []storage.FileInfo
	err := s.hook.run(List, dir, func() (err error) {
		files, err = s.next.List(ctx, dir)
		return err
	})
	if err != nil {
		return nil, err
	}
	return files, nil
}

func (s intercepted) Delete(ctx context.Context, name string) error {
	return s.hook.run(Delete, name, func() error { return s.next.Delete(ctx, name) })
}

type interceptedFile struct {
	next segment.File
	name string
	hook Hook
}

func (f interceptedFile) ReadAt(ctx context.Context, p []byte, off int64) error {
	_, err := f.hook.transfer(Read, f.name, p, func(p []byte) (int, error) { return 0, f.next.ReadAt(ctx, p, off) })
	return err
}

func (f interceptedFile) Close() error { return f.hook.run(Close, f.name, f.next.Close) }

type interceptedUpload struct {
	next storage.Upload
	name string
	hook Hook
}

func (u interceptedUpload) Write(p []byte) (int, error) {
	return u.hook.transfer(Write, u.name, p, u.next.Write)
}

func (u interceptedUpload) Commit(ctx context.Context) error {
	return u.hook.run(Commit, u.name, func() error { return u.next.Commit(ctx) })
}

func (u interceptedUpload) Abort() error { return u.hook.run(Abort, u.name, u.next.Abort) }

// Counter is a storage that records the calls made to another.
type Counter struct {
	storage.Storage
	mu    sync.Mutex
	calls []countedCall
}

type countedCall struct {
	op    Op
	name  string
	bytes int
}

// Count wraps storage in a Counter.
func Count(next storage.Storage) *Counter {
	c := &Counter{}
	c.Storage = Intercept(next, func(call *Call) error {
		c.mu.Lock()
		c.calls = append(c.calls, countedCall{call.Op, call.Name, len(call.Data)})
		c.mu.Unlock()
		return call.Do()
	})
	return c
}

// Calls counts the calls on names that start with prefix. With no ops it counts
// those of every kind.
func (c *Counter) Calls(prefix string, ops ...Op) int { return len(c.matching(prefix, ops)) }

// Bytes adds up what Read, Write or SwapManifest moved on names that start with prefix.
func (c *Counter) Bytes(prefix string, op Op) int64 {
	var total int64
	for _, call := range c.matching(prefix, []Op{op}) {
		total += int64(call.bytes)
	}
	return total
}

// Reset forgets the calls so far.
func (c *Counter) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = nil
}

func (c *Counter) matching(prefix string, ops []Op) []countedCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.calls), func(call countedCall) bool {
		return !strings.HasPrefix(call.name, prefix) || len(ops) > 0 && !slices.Contains(ops, call.op)
	})
}
