package routing

import (
	"slices"
	"sync"
	"testing"
)

func TestReadsOnDemand(t *testing.T) {
	m := randomModel(1, 4, 50_000)
	s := m.write(t, singles(4), 0.001)
	file, budget := s.File.(*memFile), s.Shape.LookupBytes()/20
	cache := NewCache(budget)
	f := cache.Open(s)
	if _, known := f.Peek(m[0][0]); known || Probe([]*Filter{f}, 1) != 1 || file.reads.Load() != 0 {
		t.Fatal("an unread filter gave an answer, or was read")
	}
	must(f.Find(t.Context(), m[0][0]))
	if _, known := f.Peek(m[0][0]); !known || file.reads.Load() != 2 || file.readBytes.Load() > 8<<10 {
		t.Errorf("a cold probe took %d reads of %d bytes; known is %v", file.reads.Load(), file.readBytes.Load(), known)
	}

	const each = 500
	var readers sync.WaitGroup
	for member, hashes := range m {
		readers.Go(func() {
			for _, hash := range hashes[:each] {
				if got := drain(must(f.Find(t.Context(), hash))); !slices.Contains(got, member) {
					t.Errorf("a key of member %d has numbers %v", member, got)
				}
				if held := cache.HeldBytes(); held > budget {
					t.Errorf("%d bytes are held, of %d", held, budget)
				}
			}
		})
	}
	readers.Wait()
	if file.reads.Load() > 2+int64(len(m))*each || cache.HeldBytes() < budget/2 {
		t.Errorf("%d bytes are held after %d reads of the file", cache.HeldBytes(), file.reads.Load())
	}

	f.Drop()
	if got := drain(must(f.Find(t.Context(), m[2][0]))); !slices.Contains(got, 2) || cache.HeldBytes() != 0 {
		t.Errorf("a dropped filter gives %v, and %d bytes are held", got, cache.HeldBytes())
	}
}

func TestACacheTooSmallForAPage(t *testing.T) {
	m := randomModel(1, 2, 5000)
	cache := NewCache(1)
	stored := m.write(t, singles(2), 0.001)
	f, file := cache.Open(stored), stored.File.(*memFile)
	for _, hash := range m[1][:50] {
		if got := drain(must(f.Find(t.Context(), hash))); !slices.Contains(got, 1) {
			t.Fatalf("numbers %v", got)
		}
	}
	if file.reads.Load() != 100 || cache.HeldBytes() != 0 {
		t.Errorf("%d bytes are held after %d reads", cache.HeldBytes(), file.reads.Load())
	}
}
