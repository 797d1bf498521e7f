package dynamic_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/skipstone/skipstone/bloomblock/dynamic"
)

// A memtable's filter is probed while it fills, and can be saved at any time.
func ExampleBloom() {
	filter, err := dynamic.NewBloom(dynamic.Options{Capacity: 100_000})
	if err != nil {
		log.Fatal(err)
	}
	filter.Add([]byte("apple"))
	fmt.Println(filter.MayContain([]byte("apple")), filter.MayContain([]byte("pear")))

	block, err := filter.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	loaded, err := dynamic.OpenBloom(block)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(loaded.MayContain([]byte("apple")), loaded.Info().Keys)
	// Output:
	// true false
	// true 1
}

// An active set with removals. The set decides what is added to the filter and
// removed from it, so that no key is removed that was never added.
func Example_activeSet() {
	filter, err := dynamic.NewCounting(dynamic.Options{Capacity: 10_000})
	if err != nil {
		log.Fatal(err)
	}
	active := map[string]bool{} // stands for something slow to ask

	join := func(id string) {
		if !active[id] {
			filter.Add([]byte(id)) // before the set shows it
			active[id] = true
		}
	}
	leave := func(id string) error {
		if !active[id] {
			return nil
		}
		delete(active, id)
		return filter.Remove([]byte(id)) // after the set has dropped it
	}
	isActive := func(id string) bool { return filter.MayContain([]byte(id)) && active[id] }

	join("lease-1")
	join("lease-2")
	if err := errors.Join(leave("lease-1"), leave("lease-9")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(isActive("lease-1"), isActive("lease-2"), filter.Info().Keys)
	// Output: false true 1
}

func ExampleScalable() {
	filter, err := dynamic.NewScalable(dynamic.Options{Capacity: 100, FalsePositiveRate: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	for i := range 10_000 {
		filter.Add(fmt.Appendf(nil, "event-%d", i))
	}
	info := filter.Info()
	fmt.Println(info.Layers, "layers; under the target:", info.Rate < 0.01)
	// Output: 7 layers; under the target: true
}

func ExampleCuckoo() {
	filter, err := dynamic.NewCuckoo(dynamic.Options{Capacity: 1000})
	if err != nil {
		log.Fatal(err)
	}
	for i := 0; err == nil; i++ {
		err = filter.Add(fmt.Appendf(nil, "lease-%d", i))
	}
	fmt.Println(errors.Is(err, dynamic.ErrFull), filter.Info().Keys >= 1000, filter.MayContain([]byte("lease-0")))
	// Output: true true true
}
