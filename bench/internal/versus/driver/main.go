// Command driver operates one store for command versus. It is compiled against
// earlier releases too, so it may use only their public API and package workload.
//
// It reads lines of the form "OPERATION N" from standard input, and answers
// each with an empty line once it is done.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"

	"github.com/skipstone/skipstone/internal/workload"
	"github.com/skipstone/skipstone/lookup/store"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: driver STORE OPTIONS-AS-JSON")
	}
	// As JSON, an option that a release does not have is left out.
	opts := store.Options{Create: true, CacheBytes: workload.CacheBytes}
	if err := json.Unmarshal([]byte(os.Args[2]), &opts); err != nil {
		log.Fatal(err)
	}
	if err := serve(context.Background(), store.Dir(os.Args[1]), opts); err != nil {
		log.Fatal(err)
	}
}

func serve(ctx context.Context, storage store.Storage, opts store.Options) error {
	s, err := store.Open(ctx, storage, opts)
	if err != nil {
		return err
	}
	d := driver{store: s}
	for _, seg := range s.Segments() {
		d.records += seg.Summary.Keys
	}
	for err == nil {
		var operation string
		var n uint64
		if _, err = fmt.Scanln(&operation, &n); errors.Is(err, io.EOF) {
			return s.Close()
		}
		switch operation {
		case "miss", "hit":
			err = d.get(ctx, n, operation == "hit")
		case "commit":
			err = d.commit(ctx, n)
		case "open":
			for ; n > 0 && err == nil; n-- {
				err = openAndMiss(ctx, storage, opts)
			}
		case "slice":
			s.Slice()
		default:
			err = errors.Join(err, fmt.Errorf("unknown operation %q", operation))
		}
		if err == nil {
			fmt.Println()
		}
	}
	return errors.Join(err, s.Close())
}

func openAndMiss(ctx context.Context, storage store.Storage, opts store.Options) error {
	s, err := store.Open(ctx, storage, opts)
	if err != nil {
		return err
	}
	return errors.Join((&driver{store: s}).get(ctx, 1, false), s.Close())
}

type driver struct {
	store   *store.Store
	records uint64 // the store has those numbered below this
}

// get looks up n random keys.
func (d *driver) get(ctx context.Context, n uint64, present bool) error {
	var key []byte
	for range n {
		if present {
			key = workload.Key(key[:0], rand.Uint64N(d.records))
		} else {
			key = workload.AbsentKey(key[:0], rand.Uint64()>>3)
		}
		if _, found, err := d.store.Get(ctx, key); err != nil {
			return err
		} else if found != present {
			return fmt.Errorf("key %x: found is %v", key, found)
		}
	}
	return nil
}

// commit adds a segment of n new records.
func (d *driver) commit(ctx context.Context, n uint64) error {
	batch := d.store.NewBatch(ctx)
	if err := workload.Each(d.records, n, batch.Set); err != nil {
		return errors.Join(err, batch.Abort())
	}
	d.records += n
	_, err := batch.Commit(ctx)
	return err
}
