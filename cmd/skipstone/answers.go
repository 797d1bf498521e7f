package main

import (
	"fmt"

	"github.com/skipstone/skipstone/internal/render"
)

// This file is what get and find share.

// keyBatch holds copies of the keys that wait for their answers.
type keyBatch struct {
	keys  [][]byte
	bytes []byte // what keys point into
}

func (b *keyBatch) add(key []byte) {
	b.bytes = append(b.bytes, key...)
	b.keys = append(b.keys, b.bytes[len(b.bytes)-len(key):])
}

// take empties the batch. Its keys are valid until the next add.
func (b *keyBatch) take() [][]byte {
	keys := b.keys
	b.keys = b.keys[:0]
	b.bytes = b.bytes[:0]
	return keys
}

// absentKeys counts the keys that were not found.
type absentKeys struct {
	n     int
	first string
}

func (k *absentKeys) add(a *app, key []byte) {
	k.n++
	if k.n == 1 {
		k.first = a.quoteKey(key)
	}
}

// conclude returns exitAbsent if any key was absent. It names the first of them,
// unless the output has listed them all.
func (k *absentKeys) conclude(a *app, source *keySource, asked int, listed bool) error {
	if k.n == 0 {
		return nil
	}
	if err := a.stdout.Flush(); err != nil {
		return err
	}
	if listed {
		return exitAbsent
	}

	if k.n == 1 {
		a.stderr.printf("not found: %s%s", k.first, source.fromColumn())
	} else {
		a.stderr.printf("not found: %s and %s, of %s%s; --json lists them",
			k.first, render.Counted(k.n-1, "other"), render.Counted(asked, "key"), source.fromColumn())
	}
	return exitAbsent
}

// count is one figure of --stats.
type count struct {
	name string
	n    uint64
}

func (a *app) printCounts(counts []count) error {
	if a.json {
		stats := map[string]uint64{}
		for _, count := range counts {
			stats[count.name] = count.n
		}
		return a.printJSON(map[string]map[string]uint64{"stats": stats})
	}

	fmt.Fprintln(a.stdout)
	for _, count := range counts {
		fmt.Fprintf(a.stdout, "%-17s %14s\n", count.name, render.Comma(count.n))
	}
	return nil
}
