package catalog

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/skipstone/skipstone/lookup/index"
	"github.com/skipstone/skipstone/lookup/index/parquet"
)

// FindOptions say how much a Finder does.
type FindOptions struct {
	FilesOnly bool // give each file that has a key once, with no row
	NoFilters bool // read every file
	// MemoryBytes is how much of the found rows is kept out of a temporary file.
	MemoryBytes int64
	// Progress, if set, counts the files of each batch of keys.
	Progress func(done, total int64)
}

// Counts are what a Finder has done.
type Counts struct {
	Lookups, Found, FilesOpened, BytesRead int64
	// FalsePositives counts, for each key, the parts that the index named and that lack it.
	FalsePositives int64
}

// Finder finds rows in the files of one Listing. It is for one goroutine.
type Finder struct {
	Counts

	catalog *Catalog
	opts    FindOptions
	files   []File
	shown   func(name string) string

	view     *index.View
	viewed   []int // the position in files of each of the view's
	keyTypes []parquet.KeyType

	mu sync.Mutex // for Counts, while files are read
}

// NewFinder takes a Listing of c's.
func (c *Catalog) NewFinder(l *Listing, opts FindOptions) (_ *Finder, err error) {
	f := &Finder{catalog: c, opts: opts, files: l.Files, shown: c.Settings.Namer()}
	viewed := make([]index.File, 0, len(l.Files))
	for i, file := range l.Files {
		if !f.filtered(i) {
			continue
		}
		viewed, f.viewed = append(viewed, index.File{Name: file.Name, Version: file.stamp}), append(f.viewed, i)
		if !slices.Contains(f.keyTypes, file.KeyType) {
			f.keyTypes = append(f.keyTypes, file.KeyType)
		}
	}
	f.view, err = c.View(viewed)
	return f, err
}

func (f *Finder) filtered(file int) bool { return f.files[file].Status == Covered && !f.opts.NoFilters }

// Match is a row that has a key. An absent key has one Match, with no File.
type Match struct {
	Position int // of the key
	Key      []byte
	File     string
	Row      []byte // as JSON
}

// Find visits the matches of each key in turn, in the order of files and rows. A
// Match is valid during its call. Each file is read once for all the keys.
//
// Files that cannot be read are returned. The others' rows are visited all the
// same, but no key is then called absent.
func (f *Finder) Find(ctx context.Context, keys [][]byte, visit func(Match) error) ([]Failure, error) {
	s := &search{Finder: f, keys: newKeySet(keys), rows: spool{limitBytes: cmp.Or(f.opts.MemoryBytes, spoolMemoryBytes)}}
	defer s.rows.close()
	if err := s.plan(ctx); err != nil {
		return nil, err
	}
	failures, err := s.readAll(ctx)
	if err != nil {
		return nil, err
	}
	return failures, s.report(keys, len(failures) == 0, visit)
}

// search is one call of Find.
type search struct {
	*Finder
	keys  *keySet
	reads []*fileRead // in the order of the files
	rows  spool
}

// probeKeys bounds the candidates that are held at once.
const probeKeys = 256

// plan decides what to read of each file.
func (s *search) plan(ctx context.Context) error {
	reads := make([]*fileRead, len(s.files))
	for i := range s.files {
		if !s.filtered(i) {
			reads[i] = &fileRead{search: s, file: i, whole: true}
		}
	}
	for typed := range slices.Chunk(s.keys.typed, probeKeys) {
		spellings, serves := s.spell(typed)
		found, err := s.view.MultiCandidates(ctx, spellings)
		if err != nil {
			return err
		}
		for i, candidates := range found {
			for _, c := range candidates {
				file := s.viewed[c.File]
				if serves[i]&(1<<s.files[file].KeyType) == 0 {
					continue
				}
				if reads[file] == nil {
					reads[file] = &fileRead{search: s, file: file, parts: map[int64]struct{}{}}
				}
				reads[file].expect(c.Part)
			}
		}
	}
	s.reads = slices.DeleteFunc(reads, func(r *fileRead) bool { return r == nil })
	return nil
}

// spell returns each key as each type among the files has it, and with every
// spelling a mask of the types that it serves.
func (s *search) spell(typed [][]byte) (spellings [][]byte, serves []uint64) {
	for _, key := range typed {
		first := len(spellings)
		for _, keyType := range s.keyTypes {
			spelled := keyType.AppendKey(nil, key)
			i := first + slices.IndexFunc(spellings[first:], func(other []byte) bool { return bytes.Equal(other, spelled) })
			if i < first {
				i, spellings, serves = len(spellings), append(spellings, spelled), append(serves, 0)
			}
			serves[i] |= 1 << keyType
		}
	}
	return spellings, serves
}

func (s *search) report(asked [][]byte, complete bool, visit func(Match) error) error {
	type placed struct {
		run
		file int
	}
	byKey := make([][]placed, len(s.keys.typed))
	for _, r := range s.reads {
		for _, run := range r.runs {
			byKey[run.key] = append(byKey[run.key], placed{run, r.file})
		}
	}
	for i, key := range asked {
		runs := byKey[s.keys.positions[i]]
		if s.Lookups++; len(runs) > 0 {
			s.Found++
		} else if complete {
			if err := visit(Match{Position: i, Key: key}); err != nil {
				return err
			}
		}
		for _, r := range runs {
			name := s.shown(s.files[r.file].Name)
			if err := s.rows.each(r.run, func(row []byte) error { return visit(Match{i, key, name, row}) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// keySet is the distinct keys of a search.
type keySet struct {
	typed     [][]byte
	positions []int // in typed, of each key that was asked for

	mu     sync.Mutex
	byType map[parquet.KeyType]map[string][]int
}

func newKeySet(asked [][]byte) *keySet {
	k := &keySet{positions: make([]int, len(asked)), byType: map[parquet.KeyType]map[string][]int{}}
	seen := make(map[string]int, len(asked))
	for i, key := range asked {
		at, ok := seen[string(key)]
		if !ok {
			at, seen[string(key)], k.typed = len(k.typed), len(k.typed), append(k.typed, key)
		}
		k.positions[i] = at
	}
	return k
}

// spelledAs maps the keys of a file of that type to those that find them, as 7 to 7 and 007.
func (k *keySet) spelledAs(keyType parquet.KeyType) map[string][]int {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byType[keyType] == nil {
		spellings, spelled := make(map[string][]int, len(k.typed)), []byte(nil)
		for i, key := range k.typed {
			spelled = keyType.AppendKey(spelled[:0], key)
			spellings[string(spelled)] = append(spellings[string(spelled)], i)
		}
		k.byType[keyType] = spellings
	}
	return k.byType[keyType]
}
