// Package host is a user's code on Pebble v1, with tables compressed by zstd. It knows nothing of Skipstone.
package host

import (
	"bytes"
	"fmt"
	"log"

	"github.com/cockroachdb/pebble"
)

const records = 1000

// Options returns the options of the host's database.
func Options() *pebble.Options {
	return &pebble.Options{Levels: []pebble.LevelOptions{{Compression: pebble.ZstdCompression}}}
}

// Write makes a database with one table.
func Write(dir string) {
	db, err := pebble.Open(dir, Options())
	Check(err)
	for i := range records {
		Check(db.Set(key(i), value(i), pebble.NoSync))
	}
	Check(db.Flush())

	// Pebble stores a block raw unless compression pays.
	levels, err := db.SSTables(pebble.WithProperties())
	Check(err)
	table := levels[0][0].Properties
	if table.CompressionName != "ZSTD" || table.DataSize > table.RawValueSize/2 {
		log.Fatalf("the table is not compressed by zstd:\n%s", table)
	}
	Check(db.Close())
}

// Read checks every record of a database that Write made.
func Read(dir string, opts *pebble.Options) {
	db, err := pebble.Open(dir, opts)
	Check(err)
	for i := range records {
		got, closer, err := db.Get(key(i))
		Check(err)
		if !bytes.Equal(got, value(i)) {
			log.Fatalf("%s has the value %q", key(i), got)
		}
		Check(closer.Close())
	}
	Check(db.Close())
}

// Check ends the program if err is not nil.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func key(i int) []byte   { return fmt.Appendf(nil, "key%04d", i) }
func value(i int) []byte { return bytes.Repeat(key(i), 20) }
