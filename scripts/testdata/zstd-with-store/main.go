// This program reads the host's database, and keeps a store beside it.
package main

import (
	"context"
	"os"

	"github.com/skipstone/skipstone/lookup/store"

	host "example.test/program/zstd-host"
)

func main() {
	dir := os.Args[1]
	s, err := store.Open(context.Background(), store.Dir(dir+".store"), store.Options{Create: true})
	host.Check(err)
	host.Read(dir, host.Options())
	host.Check(s.Close())
}
