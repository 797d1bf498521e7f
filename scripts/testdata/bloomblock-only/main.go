// This program imports only bloomblock.
package main

import (
	"log"

	"github.com/skipstone/skipstone/bloomblock"
)

func main() {
	builder, err := bloomblock.NewBuilder(bloomblock.Options{})
	check(err)
	builder.Add([]byte("slate"))
	block, err := builder.Finish(nil)
	check(err)

	filter, err := bloomblock.Open(block)
	check(err)
	if !filter.MayContain([]byte("slate")) {
		log.Fatal("the filter hides its key")
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
