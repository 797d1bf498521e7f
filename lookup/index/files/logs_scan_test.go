package files_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
	"github.com/skipstone/skipstone/internal/test/wordstest"
	"github.com/skipstone/skipstone/lookup/index/files"
)

// filler is a word that no key has. In a file it is very long, so that a few lines make several parts.
const filler = " zzzzz "

// logModel is a folder of logs that change, and their text.
type logModel struct {
	*logFolder
	rng    *rand.Rand
	texts  map[string]string
	serial int
}

func (m *logModel) name() string {
	names := slices.Sorted(maps.Keys(m.texts))
	return names[m.rng.IntN(len(names))]
}

func (m *logModel) newName(extension string) string {
	m.serial++
	return fmt.Sprint("app", m.serial, ".log", extension)
}

// write adds lines to a file, and may leave the last unfinished.
func (m *logModel) write(name string, lines int) {
	var text, stored strings.Builder
	for line := range lines {
		before, after := "x "+wordstest.Line(m.rng, 12), wordstest.Line(m.rng, 12)
		if line < lines-1 || m.rng.IntN(3) > 0 {
			after += []string{"\n", "\n", "\r\n"}[m.rng.IntN(3)]
		}
		length := []int{5, 5, 150_000, 300_000}[m.rng.IntN(4)]
		if m.rng.IntN(100) == 0 {
			length = 2_500_000
		}
		text.WriteString(before + filler + after)
		stored.WriteString(before + " " + strings.Repeat("z", length) + " " + after)
	}
	m.texts[name] += text.String()
	m.appendText(name, []byte(stored.String()))
}

// add starts with plain words, so that the file counts as text whatever follows.
func (m *logModel) add(extension string) {
	name := m.newName(extension)
	m.texts[name] = strings.Repeat(name+" starts ", 20) + "\n"
	m.appendText(name, []byte(m.texts[name]))
	m.write(name, 1+m.rng.IntN(30))
}

func (m *logModel) change(kind int) {
	name := m.name()
	other := m.newName(strings.TrimPrefix(filepath.Ext(name), ".log"))
	switch kind % 4 {
	case 0:
		m.write(name, 1+m.rng.IntN(10))
	case 1:
		check(m.t, os.Rename(m.path(name), m.path(other)))
		m.texts[other] = m.texts[name]
		delete(m.texts, name)
		m.write(other, m.rng.IntN(2))
	case 2: // as by copytruncate
		stored, err := os.ReadFile(m.path(name))
		check(m.t, err)
		check(m.t, os.WriteFile(m.path(other), stored, 0o666))
		check(m.t, os.Truncate(m.path(name), 0))
		m.texts[other], m.texts[name] = m.texts[name], ""
		m.write(name, 2)
	case 3:
		check(m.t, os.Remove(m.path(name)))
		delete(m.texts, name)
		m.add([]string{"", ".gz"}[m.rng.IntN(2)])
	}
}

func (m *logModel) drawKeys(count int) []string {
	var keys []string
	for len(keys) < count {
		lines := strings.Split(m.texts[m.name()], "\n")
		if key := wordstest.Key(m.rng, lines[m.rng.IntN(len(lines))]); !strings.ContainsAny(key, "zZ") {
			keys = append(keys, key)
		}
	}
	return keys
}

// naiveScan returns what find should. A run of NULs parts two rows, and adds no line.
func naiveScan(texts map[string]string, keys []string, ignoreCase bool) (places []string) {
	for position, key := range keys {
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			for i, line := range strings.Split(texts[name], "\n") {
				for row := range strings.SplitSeq(line, "\x00") {
					if wordstest.Matches(row, key, ignoreCase) {
						places = append(places, fmt.Sprint(position, " ", name, " ", i+1))
					}
				}
			}
		}
	}
	return places
}

func (l *logFolder) expectScan(texts map[string]string, keys ...string) (matches int) {
	l.t.Helper()
	got, _ := l.find(keys...)
	if want := naiveScan(texts, keys, l.input.IgnoreCase); !slices.Equal(got, want) {
		l.t.Fatalf("%q:\n got %q\nwant %q", keys, got, want)
	}
	return len(got)
}

func TestWordsAreFoundAsByANaiveScan(t *testing.T) {
	t.Parallel()
	seeds := uint64(2)
	switch {
	case testenv.Long():
		seeds = 60
	case testing.Short():
		seeds = 1
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := newLogFolder(t, files.Input{IgnoreCase: seed%2 == 1})
			m := &logModel{logFolder: l, rng: rand.New(rand.NewPCG(seed, 7)), texts: map[string]string{}}
			m.add("")
			m.add(".gz")
			matches := 0
			for round := range 8 {
				if round%3 == 0 {
					l.update(files.UpdateOptions{})
				}
				for _, key := range m.drawKeys(6) { // alone, so that only its own parts are read
					matches += l.expectScan(m.texts, key)
				}
				matches += l.expectScan(m.texts, m.drawKeys(10)...)
				m.change(round)
			}
			l.update(files.UpdateOptions{})
			l.expectSound()
			if matches < 100 {
				t.Errorf("only %d matches were tried", matches)
			}
		})
	}
}

func TestTheScanHasAllThatGrepPrints(t *testing.T) {
	t.Parallel()
	if version, _ := exec.Command("grep", "--version").Output(); !strings.Contains(string(version), "GNU grep") {
		t.Skip("there is no GNU grep")
	}
	rng := rand.New(rand.NewPCG(5, 5))
	lines := make([]string, 200)
	for i := range lines {
		lines[i] = wordstest.Line(rng, 15)
	}
	printed := 0
	for round := range 100 {
		key := strings.ReplaceAll(wordstest.Key(rng, lines[rng.IntN(len(lines))]), "\n", " ")
		ignoreCase := round%2 == 0
		grep := exec.Command("grep", map[bool]string{false: "-awF", true: "-awFi"}[ignoreCase], "-e", key)
		grep.Env = []string{"LC_ALL=C"}
		grep.Stdin = strings.NewReader(strings.Join(lines, "\n"))
		out, _ := grep.Output() // it fails if it finds nothing
		for line := range strings.Lines(string(out)) {
			printed++
			if !wordstest.Matches(strings.TrimSuffix(line, "\n"), key, ignoreCase) {
				t.Errorf("grep finds %q in %q", key, line)
			}
		}
	}
	if printed < 200 {
		t.Errorf("grep printed only %d lines", printed)
	}
}

func FuzzFindWords(f *testing.F) {
	f.Add("a \x1b[1mreq7f3a9c\r\n\x00\x00q=10.0.0.1%2C\xff", uint8(6), uint8(9), false, true)
	f.Add(`{"u":"JOS\u00c9 order_7"}`, uint8(6), uint8(17), true, false)
	f.Fuzz(func(t *testing.T, text string, start, length uint8, ignoreCase, inGzip bool) {
		key := text[min(int(start), len(text)):min(int(start)+int(length), len(text))]
		if key == "" {
			return
		}
		name := map[bool]string{false: "a.log", true: "a.log.gz"}[inGzip]
		text = strings.Repeat("the start of a log\n", 4000) + text // past what tells text from other files
		l := newLogFolder(t, files.Input{IgnoreCase: ignoreCase})
		l.appendText(name, []byte(text))
		l.update(files.UpdateOptions{})
		l.expectScan(map[string]string{name: text}, key)
	})
}
