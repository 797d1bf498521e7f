package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/dynamic"
)

func init() {
	scriptCommands["savefilter"] = scriptCommand("FILE immutable|counting", 2, scriptSaveFilter)
	scriptCommands["makepebble"] = scriptCommand("DIR", 1, scriptMakePebble)
}

// scriptSaveFilter saves a filter block of 1,000 keys.
func scriptSaveFilter(ts *testscript.TestScript, args []string) {
	builder := must(bloomblock.NewBuilder(bloomblock.Options{}))
	counting := must(dynamic.NewCounting(dynamic.Options{Capacity: 2000}))
	for i := range 1000 {
		builder.Add(fmt.Append(nil, i))
		counting.Add(fmt.Append(nil, i))
	}
	block := must(builder.Finish(nil))
	if args[1] == "counting" {
		block = must(counting.MarshalBinary())
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), block, 0o666))
}

// scriptMakePebble makes a database of three overlapping tables with Pebble's
// own filter.
func scriptMakePebble(ts *testscript.TestScript, args []string) {
	opts := &pebble.Options{DisableAutomaticCompactions: true, FlushSplitBytes: 1 << 30, Logger: quietPebble{pebble.DefaultLogger}}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	db := must(pebble.Open(ts.MkAbs(args[0]), opts))
	for table := range 3 {
		batch := db.NewBatch()
		for i := range 5000 {
			ts.Check(batch.Set(fmt.Appendf(nil, "key%06d", 3*i+table), []byte("value"), nil))
		}
		ts.Check(errors.Join(batch.Commit(pebble.NoSync), db.Flush()))
	}
	ts.Check(db.Close())
}
