package files_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skipstone/skipstone/lookup/index/files"
	"github.com/skipstone/skipstone/lookup/store"
)

// logFolder is local files and their index.
type logFolder struct {
	t             *testing.T
	dir, indexDir string
	input         files.Input
	index         *files.Index
}

func newLogFolder(t *testing.T, input files.Input) *logFolder {
	l := &logFolder{t: t, dir: t.TempDir(), indexDir: t.TempDir(), input: input}
	var err error
	opts := files.Options{Create: true, WastedReads: 1e-9, Logger: slog.New(slog.DiscardHandler)}
	l.index, err = files.Open(t.Context(), store.Dir(l.indexDir), opts)
	check(t, err)
	t.Cleanup(func() { check(t, l.index.Close()) })
	return l
}

func (l *logFolder) path(name string) string { return filepath.Join(l.dir, name) }

// appendText adds to a file, which it makes if need be. A name in .gz gets another member.
func (l *logFolder) appendText(name string, text []byte) {
	l.t.Helper()
	if filepath.Ext(name) == ".gz" {
		text = gzipInBlocks(text)
	}
	file, err := os.OpenFile(l.path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	check(l.t, err)
	_, err = file.Write(text)
	check(l.t, err)
	check(l.t, file.Close())
}

func gzipInBlocks(text []byte) []byte {
	var stored bytes.Buffer
	w, _ := gzip.NewWriterLevel(&stored, gzip.BestSpeed)
	for block := range slices.Chunk(text, 100_003) {
		_, _ = w.Write(block)
		_ = w.Flush()
	}
	_ = w.Close()
	return stored.Bytes()
}

func (l *logFolder) update(opts files.UpdateOptions) files.UpdateInfo {
	l.t.Helper()
	info, err := l.index.Update(l.t.Context(), files.Settings{Paths: []string{l.dir}, Input: l.input}, opts)
	check(l.t, err)
	if len(info.Failures) > 0 {
		l.t.Fatal(info.Failures[0].Err)
	}
	return info
}

// find returns each match as "position file line".
func (l *logFolder) find(keys ...string) ([]string, files.FindInfo) {
	l.t.Helper()
	var asked [][]byte
	for _, key := range keys {
		asked = append(asked, []byte(key))
	}
	var places []string
	info, err := l.index.Find(l.t.Context(), asked, files.FindOptions{}, func(m files.Match) error {
		places = append(places, fmt.Sprint(m.Position, " ", filepath.Base(m.File), " ", m.Line))
		return nil
	})
	check(l.t, err)
	return places, info
}

func (l *logFolder) expect(key string, want ...string) files.FindInfo {
	l.t.Helper()
	got, info := l.find(key)
	if !slices.Equal(got, want) {
		l.t.Errorf("%q is at %q, want %q", key, got, want)
	}
	return info
}

func (l *logFolder) verify() files.Verification {
	l.t.Helper()
	found, err := l.index.Verify(l.t.Context(), store.VerifyOptions{})
	check(l.t, err)
	return found
}

func (l *logFolder) expectSound() {
	l.t.Helper()
	if found := l.verify(); len(found.Faults)+len(found.Hidden)+len(found.Unread)+len(found.Uncovered) > 0 {
		l.t.Errorf("verification: %+v", found)
	}
}

// wideLineBytes gives a file several parts with few lines.
const wideLineBytes = 2048

// wideLines returns the lines with some numbers. layout takes each one's ID, and padding that compresses little.
func wideLines(layout string, first, last int) []byte {
	var text []byte
	for number := first; number <= last; number++ {
		rng := rand.New(rand.NewPCG(uint64(number), 0))
		padding := bytes.Repeat([]byte{'p'}, wideLineBytes-len(layout)-len(lineID(number))+len("%s%s"))
		for i := range len(padding) / 4 {
			padding[i] = 'a' + byte(rng.IntN(26))
		}
		text = fmt.Appendf(text, layout, lineID(number), padding)
	}
	return text
}

func lineID(number int) string { return fmt.Sprintf("req%06d", number) }
