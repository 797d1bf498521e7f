package table

import (
	"bytes"
	"runtime"
	"testing"
)

func TestZstdKeepsLittleMemoryOnManyProcessors(t *testing.T) {
	const processors = 64
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
	heapBytes := func() int64 {
		runtime.GC()
		runtime.GC() // a pool outlives one collection
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapBytes()
	block := bytes.Repeat([]byte("slate "), 700)
	for range 2 * processors {
		stored, err := appendStored(nil, block, Zstd, ID{}, 0)
		if err != nil || len(stored) > len(block)/2 {
			t.Fatalf("stored %d bytes as %d; error %v", len(block), len(stored), err)
		}
		if got, err := new(Buffer).decode(stored, ID{}, 0); err != nil || !bytes.Equal(got, block) {
			t.Fatalf("the block came back different; error %v", err)
		}
	}
	if kept := heapBytes() - before; kept > 2<<20 {
		t.Errorf("%d bytes stay after one writer and one reader have finished", kept)
	}
}
