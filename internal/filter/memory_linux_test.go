package filter

import (
	"os"
	"regexp"
	"runtime"
	"testing"
)

// The kernel shows MADV_HUGEPAGE as "hg" among a mapping's flags.
func TestALargeFilterLeavesNoAdviceOnTheHeap(t *testing.T) {
	advised := func() int {
		mappings, err := os.ReadFile("/proc/self/smaps")
		if err != nil {
			t.Fatal(err)
		}
		return len(regexp.MustCompile(`(?m)^VmFlags:.* hg\b`).FindAll(mappings, -1))
	}
	before := advised()
	body := Allocate(2 * hugeBytes)
	if after := advised(); after != before {
		t.Errorf("%d mappings ask for huge pages, and %d did before", after, before)
	}
	runtime.KeepAlive(body)
}
