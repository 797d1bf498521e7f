package lookup_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/skipstone/skipstone/lookup"
	"github.com/skipstone/skipstone/segment"
)

// tinyKV is a key-value store for one goroutine, with its own memtable, files
// and manifest. A real one also logs its memtable, and syncs its directory.
type tinyKV struct {
	dir      string
	memtable map[string]tinyEntry
	manifest []tinySegment // oldest first
	reader   *lookup.Reader
}

type tinyEntry struct {
	value   string
	deleted bool
}

type tinySegment struct {
	Name    string
	Summary []byte // filter included, so that a miss opens no segment
}

func openTinyKV(dir string) (kv *tinyKV, err error) {
	kv = &tinyKV{dir: dir, memtable: map[string]tinyEntry{}}
	data, err := os.ReadFile(filepath.Join(dir, "manifest"))
	if err == nil {
		err = json.Unmarshal(data, &kv.manifest)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	kv.reader, err = lookup.New(func(_ context.Context, name string) (segment.File, error) {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		return segment.NewFile(file), nil
	}, lookup.Options{})
	if err != nil {
		return nil, err
	}
	return kv, kv.publish()
}

func (kv *tinyKV) set(key, value string) { kv.memtable[key] = tinyEntry{value: value} }
func (kv *tinyKV) delete(key string)     { kv.memtable[key] = tinyEntry{deleted: true} }

func (kv *tinyKV) get(ctx context.Context, key string) (string, bool, error) {
	if entry, ok := kv.memtable[key]; ok {
		return entry.value, !entry.deleted, nil
	}
	value, found, err := kv.reader.Get(ctx, []byte(key))
	return string(value), found, err
}

// flush makes the segment durable, then the manifest, then tells the reader,
// and only then forgets the memtable.
func (kv *tinyKV) flush() error {
	added := tinySegment{Name: fmt.Sprintf("%06d.seg", len(kv.manifest))}
	err := kv.replaceFile(added.Name, func(file io.Writer) (err error) {
		added.Summary, err = kv.writeMemtable(file)
		return err
	})
	if err != nil {
		return err
	}
	kv.manifest = append(kv.manifest, added)
	err = kv.replaceFile("manifest", func(file io.Writer) error { return json.NewEncoder(file).Encode(kv.manifest) })
	if err != nil {
		return err
	}
	if err := kv.publish(); err != nil {
		return err
	}
	clear(kv.memtable)
	return nil
}

func (kv *tinyKV) writeMemtable(file io.Writer) (summary []byte, err error) {
	w, err := segment.NewWriter(file, segment.Options{})
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(kv.memtable)) {
		if entry := kv.memtable[key]; entry.deleted {
			err = w.Delete([]byte(key))
		} else {
			err = w.Set([]byte(key), []byte(entry.value))
		}
		if err != nil {
			return nil, err
		}
	}
	finished, err := w.Finish()
	if err != nil {
		return nil, err
	}
	return finished.MarshalBinary()
}

func (kv *tinyKV) publish() error {
	segments := make([]lookup.Segment, len(kv.manifest))
	for i, entry := range kv.manifest {
		segments[i].Name = entry.Name
		if err := segments[i].Summary.UnmarshalBinary(entry.Summary); err != nil {
			return err
		}
	}
	return kv.reader.Update(segments)
}

func (kv *tinyKV) replaceFile(name string, write func(io.Writer) error) error {
	file, err := os.Create(filepath.Join(kv.dir, name+".new"))
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(kv.dir, name))
}

// A small key-value store with its own memtable and flush.
func Example_keyValueStore() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "kv")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	kv, err := openTinyKV(dir)
	check(err)
	kv.set("apple", "red")
	kv.set("pear", "green")
	check(kv.flush())
	kv.delete("apple")
	kv.set("plum", "purple")
	check(kv.flush())
	check(kv.reader.Close())

	kv, err = openTinyKV(dir)
	check(err)
	defer func() { check(kv.reader.Close()) }()
	kv.set("lime", "green")
	for _, key := range []string{"mango", "lime", "apple", "pear"} {
		value, found, err := kv.get(context.Background(), key)
		check(err)
		fmt.Printf("%s: %v %q, segments opened: %d\n", key, found, value, kv.reader.Stats().SegmentsOpened)
	}
	// Output:
	// mango: false "", segments opened: 0
	// lime: true "green", segments opened: 0
	// apple: false "", segments opened: 1
	// pear: true "green", segments opened: 2
}
