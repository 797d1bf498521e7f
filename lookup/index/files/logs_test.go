package files_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/lookup/index/files"
)

// textFormats have an ID on each line. In CSV, that of line 1 names the column.
var textFormats = []struct {
	name, layout string
	input        files.Input
}{
	{"app.log", "id=%s %s\n", files.Input{}},
	{"app.log.gz", "id=%s %s\n", files.Input{}},
	{"app.jsonl", `{"id":%q,"x":"%s"}` + "\n", files.Input{Keys: []string{"id"}}},
	{"app.jsonl.gz", `{"id":%q,"x":"%s"}` + "\n", files.Input{Keys: []string{"id"}}},
	{"app.csv.gz", "%s,%s\n", files.Input{Keys: []string{lineID(1)}}},
}

func TestAHitReadsOnePartAlsoAfterRenamesAndAppends(t *testing.T) {
	t.Parallel()
	for _, format := range textFormats {
		t.Run(format.name, func(t *testing.T) {
			l := newLogFolder(t, format.input)
			l.appendText(format.name, wideLines(format.layout, 1, 1800))
			l.update(files.UpdateOptions{})
			name := "old-" + format.name
			expectParts := func(line int, parts int64) files.FindInfo {
				t.Helper()
				info := l.expect(lineID(line), fmt.Sprint("0 ", name, " ", line))
				if info.PartsRead != parts || len(info.Warnings) > 0 {
					t.Errorf("line %d: %d parts are read, want %d; %q", line, info.PartsRead, parts, info.Warnings)
				}
				return info
			}
			expectReuse := func() {
				t.Helper()
				if info := l.update(files.UpdateOptions{}); info.Reused != 1 {
					t.Errorf("the update: %+v", info)
				}
			}

			check(t, os.Rename(l.path(format.name), l.path(name)))
			expectParts(1100, 1)
			expectReuse()
			if info := expectParts(1100, 1); info.BytesRead > 1<<20+512<<10 {
				t.Errorf("a hit reads %d bytes", info.BytesRead)
			}

			l.appendText(name, wideLines(format.layout, 1801, 1810))
			expectParts(1100, 2)
			if info := expectParts(1805, 1); len(info.Unindexed) != 1 || !info.Unindexed[0].Live {
				t.Errorf("the tail: %+v", info.Unindexed)
			}
			l.appendText(name, wideLines(format.layout, 1811, 2200))
			expectReuse()
			for _, line := range []int{2, 512, 513, 1800, 1801, 2200} {
				expectParts(line, 1)
			}
			l.expectSound()
		})
	}
}

func TestAnAppendMayFinishAWord(t *testing.T) {
	t.Parallel()
	l := newLogFolder(t, files.Input{})
	l.appendText("app.log", append(wideLines("%s %s\n", 1, 600), "order12"...))
	l.update(files.UpdateOptions{})
	l.appendText("app.log", []byte("345\n"))
	for range 2 {
		l.expect("order12")
		l.expect("order12345", "0 app.log 601")
		l.update(files.UpdateOptions{})
	}
}

func TestAnEditBeforeAnAppendIsSeen(t *testing.T) {
	t.Parallel()
	l := newLogFolder(t, files.Input{})
	l.appendText("app.log", wideLines("%s %s\n", 1, 1600))
	l.update(files.UpdateOptions{})
	edited := strings.Replace(string(wideLines("%s %s\n", 1, 1601)), lineID(700), "edited700", 1)
	check(t, os.WriteFile(l.path("app.log"), []byte(edited), 0o666))
	for range 2 {
		l.expect("edited700", "0 app.log 700")
		l.expect(lineID(700))
		l.update(files.UpdateOptions{})
	}
	l.expectSound()
}

func TestAPathThatChangesTheKeysReusesNothing(t *testing.T) {
	t.Parallel()
	l := newLogFolder(t, files.Input{Keys: []string{"tenant"}})
	check(t, os.Mkdir(l.path("tenant=t1"), 0o777))
	l.appendText("tenant=t1/a.jsonl", []byte(`{"n":1}`+"\n"))
	l.update(files.UpdateOptions{})
	check(t, os.Rename(l.path("tenant=t1"), l.path("tenant=t2")))
	l.expect("t2", "0 a.jsonl 1")
	if info := l.update(files.UpdateOptions{}); info.Reused != 0 {
		t.Errorf("the update: %+v", info)
	}
	l.expect("t2", "0 a.jsonl 1")
}

func TestCheckpointsAreForTheirOwnerAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a folder has no mode here")
	}
	l := newLogFolder(t, files.Input{})
	l.appendText("app.log.gz", wideLines("%s %s\n", 1, 1800))
	l.update(files.UpdateOptions{})
	info, err := os.Stat(filepath.Join(l.indexDir, "attachments"))
	check(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("pieces of the log are in a folder of mode %v", info.Mode())
	}
}

func TestARebuildErasesTheNamesOfRemovedFiles(t *testing.T) {
	l := newLogFolder(t, files.Input{})
	l.appendText("app.log", []byte("stays\n"))
	l.appendText("ann@example.com.log", []byte("goes\n"))
	l.update(files.UpdateOptions{})
	check(t, os.Remove(l.path("ann@example.com.log")))
	l.update(files.UpdateOptions{Rebuild: true})
	manifest, err := os.ReadFile(filepath.Join(l.indexDir, "MANIFEST"))
	check(t, err)
	if text := string(manifest); strings.Contains(text, "example.com") || !strings.Contains(text, "app.log") {
		t.Errorf("the manifest is %q", manifest)
	}
}

func TestADamagedCheckpointCostsALongerRead(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(path string) error{
		"lost":        os.Remove,
		"cut short":   func(path string) error { return os.Truncate(path, 10) },
		"overwritten": func(path string) error { return os.WriteFile(path, make([]byte, 1<<20), 0o666) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLogFolder(t, files.Input{})
			l.appendText("app.log.gz", wideLines("%s %s\n", 1, 1800))
			l.update(files.UpdateOptions{})
			sound := l.expect(lineID(1700), "0 app.log.gz 1700")

			paths, err := filepath.Glob(filepath.Join(l.indexDir, "attachments", "*"))
			check(t, err)
			check(t, os.Chmod(paths[0], 0o666))
			check(t, damage(paths[0]))
			damaged := l.expect(lineID(1700), "0 app.log.gz 1700")
			if damaged.BytesRead <= sound.BytesRead || len(damaged.Warnings) != 1 || len(l.verify().Faults) != 1 {
				t.Errorf("%d bytes are read, and before it %d; %q", damaged.BytesRead, sound.BytesRead, damaged.Warnings)
			}
			l.update(files.UpdateOptions{Repair: true})
			l.expectSound()
		})
	}
}

func TestAKeyWithNothingToProbeReadsAllAndSaysSo(t *testing.T) {
	t.Parallel()
	l := newLogFolder(t, files.Input{})
	l.appendText("a.log", []byte("user 1003\n"))
	l.appendText("b.log", []byte("user 10034\n"))
	l.update(files.UpdateOptions{})
	if info := l.expect("1003", "0 a.log 1"); info.FilesOpened != 2 || len(info.Warnings) != 1 {
		t.Errorf("a short key: %+v", info)
	}
	if info := l.expect("user 10034", "0 b.log 1"); info.FilesOpened != 1 || len(info.Warnings) != 0 {
		t.Errorf("a key with a long word: %+v", info)
	}
}

func TestContextCrossesParts(t *testing.T) {
	t.Parallel()
	const lines, context = 1600, 3
	for _, format := range textFormats {
		l := newLogFolder(t, format.input)
		text := wideLines(format.layout, 1, lines)
		all := strings.Split(string(text), "\n")
		l.appendText(format.name, text)
		l.update(files.UpdateOptions{})

		var keys [][]byte
		for _, line := range []int{2, 511, 513, 1536, lines} {
			keys = append(keys, []byte(lineID(line)))
		}
		info, err := l.index.Find(t.Context(), keys, files.FindOptions{Context: context}, func(m files.Match) error {
			var got []string
			for _, line := range slices.Concat(m.Before, m.After) {
				got = append(got, string(line.Text))
			}
			want := slices.Concat(all[max(m.Line-1-context, 0):m.Line-1], all[m.Line:min(m.Line+context, lines)])
			if !slices.Equal(got, want) {
				t.Errorf("%s, around line %d: %.20q", format.name, m.Line, got)
			}
			return nil
		})
		if err != nil || info.Found != int64(len(keys)) {
			t.Errorf("%s: %d keys are found: %v", format.name, info.Found, err)
		}
	}
}
