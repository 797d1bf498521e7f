package index_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/store"
)

// tinyKV is a key-value store for one goroutine, with its own table format and
// manifest. A real one also logs its memtable, and syncs its directory.
type tinyKV struct {
	dir      string
	memtable map[string]*string // nil is a delete
	tables   []index.File       // the manifest, oldest first
	index    *index.Index
	view     *index.View
	reads    int
}

// A table is a line of JSON for each record. Its parts are blocks of lines, each
// numbered by its offset.
type tinyRecord struct {
	Key   string
	Value *string
}

const tinyBlockRecords = 64

func openTinyKV(ctx context.Context, dir string) (kv *tinyKV, err error) {
	kv = &tinyKV{dir: dir, memtable: map[string]*string{}}
	data, err := os.ReadFile(filepath.Join(dir, "manifest"))
	if err == nil {
		err = json.Unmarshal(data, &kv.tables)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if kv.index, err = index.Open(ctx, store.Dir(filepath.Join(dir, "index")), index.Options{Create: true}); err != nil {
		return nil, err
	}
	// The view comes from our manifest. A table that the index lacks is simply read.
	kv.view, err = kv.index.View(kv.tables)
	return kv, err
}

func (kv *tinyKV) get(ctx context.Context, key string) (*string, error) {
	if value, ok := kv.memtable[key]; ok {
		return value, nil
	}
	candidates, err := kv.view.AppendCandidates(ctx, nil, []byte(key))
	if err != nil {
		return nil, err
	}
	for _, c := range candidates { // newest first, so the first record decides
		var found *tinyRecord
		kv.reads++
		err := kv.scan(kv.tables[c.File], c.Part, func(_ int64, r tinyRecord) error {
			if r.Key == key {
				found = &r
			}
			return nil
		})
		if err != nil {
			return nil, err
		} else if found != nil {
			return found.Value, nil
		}
	}
	return nil, nil
}

// scan visits the records of one block, or of the whole table.
func (kv *tinyKV) scan(table index.File, part int64, visit func(block int64, r tinyRecord) error) error {
	file, err := os.Open(filepath.Join(kv.dir, table.Name))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	start, err := file.Seek(max(part, 0), 0)
	lines, block := json.NewDecoder(file), start
	for n := 0; err == nil && (n < tinyBlockRecords || part == index.WholeFile) && lines.More(); n++ {
		if n%tinyBlockRecords == 0 {
			block = start + lines.InputOffset()
		}
		var r tinyRecord
		if err = lines.Decode(&r); err == nil {
			err = visit(block, r)
		}
	}
	return err
}

// flush is our own commit: first the table, and then the manifest.
func (kv *tinyKV) flush() (err error) {
	var records bytes.Buffer
	for key, value := range kv.memtable {
		err = errors.Join(err, json.NewEncoder(&records).Encode(tinyRecord{key, value}))
	}
	// After a crash a name may be used again, for other keys. A version never is.
	table := index.File{Name: fmt.Sprintf("%06d.table", len(kv.tables)), Version: rand.Text()}
	if err := errors.Join(err, kv.replaceFile(table.Name, records.Bytes())); err != nil {
		return err
	}
	manifest, err := json.Marshal(append(kv.tables, table))
	if err := errors.Join(err, kv.replaceFile("manifest", manifest)); err != nil {
		return err
	}
	kv.tables, kv.memtable = append(kv.tables, table), map[string]*string{}
	kv.view, err = kv.index.View(kv.tables)
	return err
}

// catchUp is the index's commit. It follows each flush, and each opening.
func (kv *tinyKV) catchUp(ctx context.Context) (err error) {
	stale := map[index.File]bool{}
	for _, f := range kv.index.Files() {
		stale[f] = true
	}
	batch := kv.index.NewBatch(ctx)
	defer func() { _ = batch.Abort() }()
	var missing []index.File
	for _, table := range kv.tables {
		if !stale[table] {
			missing = append(missing, table)
		}
		delete(stale, table)
	}
	for f := range stale { // as a compaction would leave
		err = errors.Join(err, batch.Remove(f.Name))
	}
	for _, table := range missing {
		err = errors.Join(err, batch.Add(table, func(add func(part int64, key []byte) error) error {
			// A delete is a key too: it must be found, to hide older values.
			return kv.scan(table, index.WholeFile, func(block int64, r tinyRecord) error { return add(block, []byte(r.Key)) })
		}))
	}
	if err := errors.Join(err, batch.Commit(ctx)); err != nil {
		return err
	}
	kv.view, err = kv.index.View(kv.tables)
	return err
}

func (kv *tinyKV) replaceFile(name string, data []byte) error {
	file, err := os.Create(filepath.Join(kv.dir, name+".new"))
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(kv.dir, name))
}

// A key-value store with its own table format and manifest. It stays right if it
// crashes between its own commit and the index's.
func Example_keyValueStore() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "kv")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	kv, err := openTinyKV(ctx, dir)
	check(err)
	for table := range 20 {
		for i := range 200 {
			kv.memtable[fmt.Sprint("key", 200*table+i)] = new("old")
		}
		check(kv.flush())
		check(kv.catchUp(ctx))
	}
	kv.memtable["key1"], kv.memtable["key2"] = new("new"), nil
	check(kv.flush())
	check(kv.index.Close()) // the crash: the index never hears of that table

	kv, err = openTinyKV(ctx, dir)
	check(err)
	defer func() { check(kv.index.Close()) }()
	for _, when := range []string{"after the crash", "caught up"} {
		fmt.Printf("%s, %d of %d tables are covered:\n", when, len(kv.index.Files()), len(kv.tables))
		for _, key := range []string{"key1", "key2", "key3999"} {
			value, err := kv.get(ctx, key)
			check(err)
			if value == nil {
				value = new("absent")
			}
			fmt.Printf("  %s is %s\n", key, *value)
		}
		check(kv.catchUp(ctx))
	}
	kv.reads = 0
	for i := range 1000 {
		_, err := kv.get(ctx, fmt.Sprint("absent", i))
		check(err)
	}
	fmt.Println("1,000 misses read under 20 blocks:", kv.reads < 20)
	// Output:
	// after the crash, 20 of 21 tables are covered:
	//   key1 is new
	//   key2 is absent
	//   key3999 is old
	// caught up, 21 of 21 tables are covered:
	//   key1 is new
	//   key2 is absent
	//   key3999 is old
	// 1,000 misses read under 20 blocks: true
}
