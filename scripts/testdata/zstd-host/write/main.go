// This program writes the host's database, and links nothing of Skipstone.
package main

import (
	"os"

	host "example.test/program/zstd-host"
)

func main() {
	host.Write(os.Args[1])
}
