package project_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

var (
	// Commands in an "sh" block run here. Those for a checkout, or that need
	// an outside service, are fenced as "text".
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	link       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
	testName   = regexp.MustCompile(`\b(Test|Fuzz|Benchmark)[A-Z]\w+`)
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func pages(t *testing.T) []string {
	t.Helper()
	docs, err := filepath.Glob(root + "/docs/*.md")
	if err != nil || len(docs) == 0 {
		t.Fatalf("found no docs: %v", err)
	}
	return append(docs, root+"/README.md", root+"/CONTRIBUTING.md")
}

// The blocks of a page run in order, in an empty folder.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		testenv.Missing(t, "bash")
	}
	bin := t.TempDir()
	if output, err := goCommand("build", "-o", bin, "./cmd/skipstone").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	blocks := 0
	for _, page := range pages(t) {
		var script strings.Builder
		for _, block := range shellBlock.FindAllStringSubmatch(read(t, page), -1) {
			script.WriteString(block[1])
			blocks++
		}
		cmd := exec.CommandContext(t.Context(), "bash", "-e", "-x", "-c", script.String())
		cmd.Dir = t.TempDir()
		cmd.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", page, err, output[max(0, len(output)-2000):])
		}
	}
	if blocks == 0 {
		t.Error("found no commands")
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading %q", page, target, anchor)
			}
		}
	}
}

func anchors(page string) (slugs []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return slugs
}

// testSources returns the test files of a folder, and if deep of those below it.
func testSources(t *testing.T, dir string, deep bool) []byte {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var text []byte
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(path, "_test.go") {
			text = append(text, read(t, path)...)
		} else if deep && entry.IsDir() && entry.Name() != ".git" {
			text = append(text, testSources(t, path, true)...)
		}
	}
	return text
}

func TestTestsThatTheDocsNameExist(t *testing.T) {
	sources := testSources(t, root, true)
	for _, page := range pages(t) {
		for _, name := range testName.FindAllString(read(t, page), -1) {
			if !bytes.Contains(sources, []byte("func "+name)) {
				t.Errorf("%s names %s, which does not exist", page, name)
			}
		}
	}
}

func TestEveryPackageIsDocumented(t *testing.T) {
	for _, p := range packages(t) {
		path, ours := p.local()
		if !ours || p.Export == "" {
			continue
		}
		if p.Doc == "" {
			t.Errorf("%s has no overview", path)
		}
		if p.public() && !under(path, "segment/sst/lsm", "lookup/guard") && !bytes.Contains(testSources(t, filepath.Join(root, path), false), []byte("// Output:")) {
			t.Errorf("%s has no runnable example", path)
		}
	}
}
