package files

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/skipstone/skipstone/internal/input"
)

// mostRemarks is how many distinct texts of one kind are kept. Each of half a million files may have its own.
const mostRemarks = 1000

// remarks are what an update's files have shown besides their entries. It is safe for concurrent use.
type remarks struct {
	mu         sync.Mutex
	warnings   tally
	unparsed   tally   // the warnings of files with unparsed lines
	names      tally   // of any columns
	keyColumns []tally // the names of each key column
}

// note takes what was read of a file, given its place in the order of the files.
func (r *remarks) note(file int, name string, p profile, summary input.Summary) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range summary.Warnings {
		r.warnings.add(file, strings.TrimPrefix(text, name+": "))
		if p.unparsedLines > 0 {
			r.unparsed.add(file, text)
		}
	}
	for _, text := range summary.Names {
		r.names.add(file, text)
	}
	for i, column := range summary.Columns {
		if column.Name != "" && p.typesIn(i) != 0 {
			r.keyColumns[i].add(file, column.Name)
		}
	}
}

// tally counts texts, and remembers where each first was.
type tally struct {
	counts  map[string]*remark
	added   int
	leftOut int // how often a text came when there was no room for it
}

type remark struct {
	text  string
	count int
	// file is the first that has it, and turn tells its place among that file's.
	file, turn int
}

func (t *tally) add(file int, text string) {
	t.added++
	r := t.counts[text]
	switch {
	case r == nil && len(t.counts) == mostRemarks:
		t.leftOut++
		return
	case r == nil:
		if t.counts == nil {
			t.counts = map[string]*remark{}
		}
		r = &remark{text: text, file: file, turn: t.added}
		t.counts[text] = r
	case file < r.file:
		r.file, r.turn = file, t.added
	}
	r.count++
}

// inOrder returns the remarks as a reader of one file after another would have met them.
func (t *tally) inOrder() []*remark {
	return slices.SortedFunc(maps.Values(t.counts), func(a, b *remark) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.turn, b.turn))
	})
}

// texts returns up to so many of the first.
func (t *tally) texts(most int) []string {
	var texts []string
	for _, r := range t.inOrder()[:min(len(t.counts), most)] {
		texts = append(texts, r.text)
	}
	return texts
}
