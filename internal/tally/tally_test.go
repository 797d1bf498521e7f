package tally

import (
	"sync"
	"testing"
)

func TestConcurrentAddsAreAllCounted(t *testing.T) {
	var c Counter
	var group sync.WaitGroup
	for range 50 {
		group.Go(func() {
			for range 1000 {
				c.Add(3)
			}
		})
	}
	group.Wait()
	if got := c.Load(); got != 150_000 {
		t.Errorf("got %d, want 150000", got)
	}
}
