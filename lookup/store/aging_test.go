package store_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skipstone/skipstone/internal/test/storagetest"
	"github.com/skipstone/skipstone/internal/vfs"
	"github.com/skipstone/skipstone/lookup/store"
)

// Format 1 has neither of these properties, since its manifest is one file.

// swapMeter counts the bytes of the manifests that are swapped in.
type swapMeter struct {
	store.Storage
	bytes atomic.Int64
}

func (m *swapMeter) SwapManifest(ctx context.Context, old store.Version, data []byte) (store.Version, error) {
	m.bytes.Add(int64(len(data)))
	return m.Storage.SwapManifest(ctx, old, data)
}

// No file is removed here, so the list of retired ones grows with every commit.
func TestRetiredFilesDoNotMakeCommitsDearer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const commits = 300
		counter := storagetest.Count(storagetest.NewMem())
		meter := &swapMeter{Storage: counter}
		s := openStore(t, meter, store.Options{})
		var bytes, calls []int64
		for round := range 5 {
			for i := range commits {
				putEach(t, s, round*commits+i, 1)
				compactStore(t, s, store.CompactOptions{Tiered: true})
			}
			bytes = append(bytes, meter.bytes.Swap(0)+counter.Bytes("checkpoints/", storagetest.Write))
			calls = append(calls, int64(counter.Calls("")))
			counter.Reset()
			time.Sleep(time.Minute)
		}
		t.Log(bytes, calls)
		if bytes[4] > bytes[0]*5/4 || calls[4] > calls[0]*5/4 {
			t.Errorf("each %d commits wrote %v bytes to the manifest, in %v calls", commits, bytes, calls)
		}
	})
}

// readMeter counts the bytes of the files that are read whole.
type readMeter struct {
	vfs.FS
	bytes int
}

func (m *readMeter) ReadFile(path string) ([]byte, error) {
	data, err := m.FS.ReadFile(path)
	m.bytes += len(data)
	return data, err
}

func TestAStrictMissReadsNoMoreInALargeStore(t *testing.T) {
	disk := storagetest.NewDisk()
	writer := openStore(t, storagetest.DirOn(disk.Mount(nil), "store"), store.Options{SegmentKeys: 1})
	put(t, writer, testPairs(0, 2400)...)
	var calls atomic.Int64
	meter := &readMeter{FS: disk.Mount(func(call *storagetest.Call) error {
		calls.Add(1)
		return call.Do()
	})}
	reader := openStore(t, storagetest.DirOn(meter, "store"), store.Options{Strict: true})
	for i := range 100 {
		putEach(t, writer, 2400+i, 1)
		wantValue(t, reader, testKey(2400+i), testPairs(2400+i, 1)[1])
		calls.Store(0)
		meter.bytes = 0
		wantAbsent(t, reader, "z") // past every key range, so no filter can be wrong
		if calls.Load() != 1 || meter.bytes > 9<<10 {
			t.Fatalf("a miss read %d bytes in %d calls", meter.bytes, calls.Load())
		}
	}
}
