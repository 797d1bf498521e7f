package input

import (
	"errors"
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/fault"
	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/segment"
)

// endless gives its text again and again.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func repeated(text string) io.Reader {
	return &endless{text: strings.Repeat(text, 1+(64<<10)/len(text))}
}

func join(head string, middle io.Reader, tail string) io.Reader {
	return io.MultiReader(strings.NewReader(head), middle, strings.NewReader(tail))
}

func run(c string, n int64) io.Reader { return io.LimitReader(repeated(c), n) }

// drain returns the number of rows, and the last one's sizes.
func drain(name string, r io.Reader, opts Options) (rows, keyBytes, valueBytes int, err error) {
	reader, err := NewReader(name, r, opts)
	if err != nil {
		return 0, 0, 0, err
	}
	for ; reader.Next(); rows++ {
		keyBytes, valueBytes = len(reader.Key()), len(reader.Value())
	}
	return rows, keyBytes, valueBytes, reader.Err()
}

// All that is ever allocated counts against the cap, garbage included.
func TestLimitsAreNamedUnderAMemoryCap(t *testing.T) {
	const small, large = 32 << 20, 320 << 20
	spaces := strings.Repeat(" ", 999) + "\n"
	for title, c := range map[string]struct {
		name     string
		r        io.Reader
		opts     Options
		mentions string
		capBytes uint64
	}{
		"key":            {"a", run("k", segment.MaxKeyBytes+1), Options{}, "key is longer than the limit of 64 KiB", small},
		"endless key":    {"a", repeated("k"), Options{}, "key is longer than the limit of 64 KiB", small},
		"key in a table": {"a.csv", join("k,v\n", run("k", segment.MaxKeyBytes+1), ",1"), Options{}, "line 2: the key is longer", small},
		"columns":        {"a.csv", run("a,", 4<<20), Options{}, "limit of 65536 columns", small},
		"nesting":        {"a.jsonl", run("[", 1<<20), Options{}, "nesting is deeper than the limit of 10,000", small},
		"gzip in gzip":   {"a", strings.NewReader(gzipped(gzipped(gzipped(gzipped("a"))))), Options{}, "limit of 3 times", small},
		"xz window": {
			"a", strings.NewReader(xzed("a")[:12] + "\x02\x00\x21\x01\x28"), Options{}, "window is larger than the limit", small,
		},
		"zstd window": {
			"a", strings.NewReader("\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"), Options{}, "window is larger than the limit", small,
		},
		"value": {
			"a.csv", join("k,v\na,", run("v", segment.MaxValueBytes+1), ""), Options{Value: "v"},
			"value is longer than the limit of 64 MiB", large,
		},
		"value, as JSON": {
			"a.csv", join("k,v\na,", run("\x01", 12<<20), ""), Options{}, "value is longer than the limit of 64 MiB", large,
		},
		"endless line": {"a.jsonl", repeated("x"), Options{}, "is longer than the limit of 80 MiB", large},
		"endless quotation": {
			"a.csv", join("k,v\na,\"", repeated(spaces), ""), Options{}, "line 2: the row is longer than the limit of 80 MiB",
			large,
		},
	} {
		if c.capBytes == large && testing.Short() {
			continue
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, _, err := drain(c.name, c.r, c.opts)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, fault.ErrInvalid) || !strings.Contains(err.Error(), c.mentions) {
			t.Errorf("%s: got %v, want %q", title, err, c.mentions)
		}
		if used := after.TotalAlloc - before.TotalAlloc; used > c.capBytes {
			t.Errorf("%s: allocated %d MiB, over the cap of %d", title, used>>20, c.capBytes>>20)
		}
	}
}

func TestExpansionIsLimitedAboveWhatLogsReach(t *testing.T) {
	if testing.Short() {
		t.Skip("expands 550 MiB")
	}
	const frameBytes, frames = 16 << 20, freeExpansionBytes>>24 + 1
	expand := func(frame string) (int64, error) {
		text, err := openText(&source{r: strings.NewReader(strings.Repeat(frame, frames))}, "", refuseUnfinished)
		if err != nil {
			return 0, err
		}
		return io.Copy(io.Discard, text.r)
	}

	const line = `{"level":"error","msg":"connection refused"}` + "\n"
	if n, err := expand(zstded(strings.Repeat(line, frameBytes/len(line)))); n < freeExpansionBytes || err != nil {
		t.Errorf("a storm of one error: %d bytes, %v", n, err)
	}
	const header, run, lastRun = "\x28\xb5\x2f\xfd\x00\x38", "\x02\x00\x10x", "\x03\x00\x10x" // each run is 128 KiB
	_, err := expand(header + strings.Repeat(run, frameBytes>>17) + lastRun)
	if err == nil || !strings.Contains(err.Error(), "expands more than the limit") {
		t.Errorf("one byte without end: %v", err)
	}
}

func TestTheLargestRecordIsAccepted(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 64 MiB")
	}
	text := join("k,v\n"+strings.Repeat("k", segment.MaxKeyBytes)+",\"", run("v", segment.MaxValueBytes), "\"\r\n")
	rows, keyBytes, valueBytes, err := drain("a.csv", text, Options{Value: "v"})
	if rows != 1 || keyBytes != segment.MaxKeyBytes || valueBytes != segment.MaxValueBytes || err != nil {
		t.Errorf("%d rows, a key of %d bytes, a value of %d, %v", rows, keyBytes, valueBytes, err)
	}
}

var typicalFiles = []struct{ name, header, row string }{
	{"a.csv", "id,name,city,amount\n", "user-00012345,Zoë Müller,\"Paris, FR\",1200.75\r\n"},
	{"a.jsonl", "", `{"id":"user-00012345","name":"Zoë Müller","city":"Paris, FR","amount":1200.75}` + "\n"},
	{"a.txt", "", "user-00012345\r"},
}

func TestRowsAllocateNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector empties pools at random")
	}
	for _, file := range typicalFiles {
		r, err := NewReader(file.name, join(file.header, repeated(file.row), ""), Options{})
		if err != nil {
			t.Fatal(err)
		}
		allocations := testing.AllocsPerRun(3, func() {
			for range 30_000 {
				if !r.Next() {
					t.Fatal(r.Err())
				}
			}
		})
		if allocations > 3 {
			t.Errorf("%s: %v allocations in 30,000 rows", file.name, allocations)
		}
	}
}

func BenchmarkRow(b *testing.B) {
	for _, file := range typicalFiles {
		b.Run(fmt.Sprint(Options{}.FormatFor(file.name)), func(b *testing.B) {
			r, err := NewReader(file.name, join(file.header, repeated(file.row), ""), Options{})
			if err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(len(file.row)))
			for b.Loop() {
				if !r.Next() {
					b.Fatal(r.Err())
				}
			}
		})
	}
}

// scanKeys takes rows with all their keys, and returns how many keys they had.
func scanKeys(s *Scanner, rows int) (keys int) {
	for i := 0; i < rows && s.Next(); i++ {
		for _, ok := s.NextKey(); ok; _, ok = s.NextKey() {
			keys++
		}
	}
	return keys
}

func scanTypical(tb testing.TB, name, header, row string) *Scanner {
	opts := ScanOptions{Options: Options{Format: Options{}.FormatFor(name)}, Keys: []string{"id"}}
	s, err := ScanText(name, join(header, repeated(row), ""), Part{}, ToEnd, opts)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

func TestSearchedRowsAllocateNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector empties pools at random")
	}
	for _, file := range typicalFiles {
		s := scanTypical(t, file.name, file.header, file.row)
		allocations := testing.AllocsPerRun(3, func() {
			if scanKeys(s, 30_000) != 30_000 {
				t.Fatal(s.Err())
			}
		})
		if allocations > 3 {
			t.Errorf("%s: %v allocations in 30,000 rows", file.name, allocations)
		}
	}
}

func BenchmarkSearchedRow(b *testing.B) {
	for _, file := range typicalFiles {
		b.Run(fmt.Sprint(Options{}.FormatFor(file.name)), func(b *testing.B) {
			s := scanTypical(b, file.name, file.header, file.row)
			b.SetBytes(int64(len(file.row)))
			for b.Loop() {
				if scanKeys(s, 1) != 1 {
					b.Fatal(s.Err())
				}
			}
		})
	}
}

// Each of these would take minutes, or many times its size in memory, if reading it were not linear.
func TestSearchedFilesCostNoMoreThanTheirSize(t *testing.T) {
	const size = 1 << 20
	deep := strings.Repeat("[", 9000) + strings.Repeat(`{"k":1},`, 100) + `{"k":1}` + strings.Repeat("]", 9000)
	deepCapBytes := uint64(2 * size)
	if testenv.Race { // which adds allocations
		deepCapBytes *= 2
	}
	for title, c := range map[string]struct {
		name, key string
		text      io.Reader
		keys      int
		capBytes  uint64 // of all that is allocated; 0 for no cap
	}{
		"a long list":      {"a.jsonl", "id", join(`{"id":[`, run("1,", 4*size), "1]}"), 2*size + 1, 24 * size},
		"deep lists":       {"a.jsonl", "id.k", run(`{"id":`+deep+"}\n", int64(40*(len(deep)+8))), 40 * 101, deepCapBytes},
		"a long hole":      {"a.jsonl", "id", join("{}", run("\x00", 256*size), `{"id":1}`), 1, size},
		"open objects":     {"a.jsonl", "id", join("", run(`{"a":`+"\n", size), "\n}}\n\n"), 0, 0},
		"open lists":       {"a.jsonl", "id", run("[\n", size/4), 0, 0},
		"open quotes":      {"a.csv", "id", join("id,v\n", run(`a",b,"c`+"\n", size), "1,2\n"), 1, 0},
		"headers, in turn": {"a.csv", "id", run("id,v\n1,2\nv,id\n3,4\n", 18*1000), 2000, 0},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		s, err := ScanText(c.name, c.text, Part{}, ToEnd, byKeys(c.key))
		if err != nil {
			t.Fatal(err)
		}
		if keys := scanKeys(s, math.MaxInt); keys != c.keys || s.Err() != nil {
			t.Errorf("%s: %d keys, %v; want %d", title, keys, s.Err(), c.keys)
		}
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; c.capBytes > 0 && used > c.capBytes {
			t.Errorf("%s: allocated %d MiB, over the cap of %d", title, used>>20, c.capBytes>>20)
		}
	}
}
