// This program reads the host's database with Skipstone's filters installed.
package main

import (
	"os"

	"github.com/skipstone/skipstone/bloomblock"
	"github.com/skipstone/skipstone/bloomblock/pebblev1"

	host "example.test/program/zstd-host"
)

func main() {
	opts := host.Options()
	host.Check(pebblev1.Install(opts, bloomblock.Options{}))
	host.Read(os.Args[1], opts)
}
