package segment_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/skipstone/skipstone/segment"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	ctx := context.Background()
	var file bytes.Buffer // or a file, which the caller syncs and closes
	w, err := segment.NewWriter(&file, segment.Options{})
	check(err)
	check(w.Set([]byte("apple"), []byte("red")))
	check(w.Delete([]byte("banana")))
	summary, err := w.Finish()
	check(err)

	r, err := segment.NewReader(ctx, "fruit", segment.NewFile(bytes.NewReader(file.Bytes())), summary.SizeBytes)
	check(err)
	defer func() { check(r.Close()) }()
	for _, key := range []string{"apple", "banana", "cherry"} {
		value, state, err := r.Get(ctx, []byte(key))
		check(err)
		fmt.Printf("%s: %v %q\n", key, state, value)
	}
	// Output:
	// apple: present "red"
	// banana: deleted ""
	// cherry: absent ""
}

// inMemory writes a segment and opens it.
func inMemory(fill func(*segment.Writer)) *segment.Reader {
	var file bytes.Buffer
	w, err := segment.NewWriter(&file, segment.Options{})
	check(err)
	fill(w)
	summary, err := w.Finish()
	check(err)
	r, err := segment.NewReader(context.Background(), "memory", segment.NewFile(bytes.NewReader(file.Bytes())), summary.SizeBytes)
	check(err)
	return r
}

func ExampleMerge() {
	ctx := context.Background()
	older := inMemory(func(w *segment.Writer) {
		check(w.Set([]byte("apple"), []byte("green")))
		check(w.Set([]byte("banana"), []byte("yellow")))
		check(w.Set([]byte("cherry"), []byte("black")))
	})
	newer := inMemory(func(w *segment.Writer) {
		check(w.Set([]byte("apple"), []byte("red")))
		check(w.Delete([]byte("banana")))
	})
	merged := inMemory(func(w *segment.Writer) {
		// No segment is older than these two, so their tombstones can go.
		opts := segment.MergeOptions{DropTombstone: func([]byte) bool { return true }}
		check(segment.Merge(ctx, w, []segment.Source{older.NewCursor(ctx), newer.NewCursor(ctx)}, opts))
	})

	c := merged.NewCursor(ctx)
	for c.Next() {
		fmt.Printf("%s=%s\n", c.Key(), c.Value())
	}
	check(c.Err())
	// Output:
	// apple=red
	// cherry=black
}

func ExampleVerify() {
	var file bytes.Buffer
	w, err := segment.NewWriter(&file, segment.Options{})
	check(err)
	check(w.Set([]byte("apple"), []byte("red")))
	summary, err := w.Finish()
	check(err)

	data := file.Bytes()
	data[5] ^= 1
	faults, err := segment.Verify(context.Background(), "fruit.seg", segment.NewFile(bytes.NewReader(data)),
		summary.SizeBytes, segment.VerifyOptions{Summary: &summary})
	check(err)
	for _, f := range faults {
		fmt.Printf("%v: %v\n", f.Part, f.Err)
	}
	// Output:
	// data: fruit.seg at offset 0: damaged: a data block fails its checksum
}
