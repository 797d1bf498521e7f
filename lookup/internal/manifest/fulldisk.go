package manifest

import "context"

// Freeing space takes a commit, and a commit takes space. So one that meets a full
// disk removes the retired filters, which no reader needs, and tries again. If it is
// to free space it also gives up the storage's reserve, and writes no checkpoint.

// makeRoom frees what it can without a commit.
func (l *Log) makeRoom(ctx context.Context, useReserve bool) {
	var files []File
	for _, r := range l.Head().retiredDerived.All() {
		files = append(files, r.File)
	}
	_ = l.removeQuietly(ctx, files)
	if useReserve {
		l.hasReserve.Store(false)
		l.Files.FreeReserve()
	}
}

// keepReserve has a store's storage set some space aside, unless it has done so.
func (l *Log) keepReserve() {
	if l.role == StoreRole && !l.hasReserve.Load() {
		l.hasReserve.Store(l.Files.KeepReserve())
	}
}
