package project_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skipstone/skipstone/internal/test/testenv"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug   = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
	testName    = regexp.MustCompile(`\b(Test|Fuzz|Benchmark)[A-Z]\w+`)
)

// page is a Markdown file.
type page struct {
	path string // from the top of the checkout
	text string
}

// block is the code between two fences.
type block struct {
	line int // of its first line in the page
	code string
}

// blocks returns the page's code in a language.
func (p page) blocks(language string) []block {
	var blocks []block
	for _, match := range fencedBlock.FindAllStringSubmatchIndex(p.text, -1) {
		if p.text[match[2]:match[3]] != language {
			continue
		}
		start, end := match[4], match[5]
		blocks = append(blocks, block{line: 1 + strings.Count(p.text[:start], "\n"), code: p.text[start:end]})
	}
	return blocks
}

// currentPages returns the pages at the top of the checkout, and those in docs.
func currentPages(t *testing.T) []page {
	t.Helper()
	var pages []page
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := fs.Glob(os.DirFS(checkout), pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("found no %s: %v", pattern, err)
		}
		for _, path := range paths {
			pages = append(pages, page{path: path, text: read(t, path)})
		}
	}
	return pages
}

// Commands that are for a checkout, or that need an outside service, are fenced as "text" and do not run.
func TestTheCommandsInTheDocsRun(t *testing.T) {
	runShellBlocks(t, buildCommand(t), currentPages(t))
}

// buildCommand builds skipstone, and returns the folder that it is in.
func buildCommand(t *testing.T) string {
	t.Helper()
	sourceFiles(t)
	bin := t.TempDir()
	run(t, "go", "build", "-o", bin, "./cmd/skipstone")
	return bin
}

// runShellBlocks runs each page's "sh" blocks in order, in an empty folder, with the command in bin.
func runShellBlocks(t *testing.T, bin string, pages []page) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		testenv.Missing(t, "bash")
	}

	count := 0
	for _, page := range pages {
		var script strings.Builder
		for _, block := range page.blocks("sh") {
			script.WriteString(block.code)
			count++
		}

		cmd := exec.CommandContext(t.Context(), "bash", "-e", "-x", "-c", script.String())
		cmd.Dir = t.TempDir()
		cmd.Env = append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", page.path, err, output[max(0, len(output)-2000):])
		}
	}
	if count == 0 {
		t.Error("found no commands")
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range currentPages(t) {
		prose := fencedBlock.ReplaceAllString(page.text, "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			target, anchor := page.path, match[2]
			if match[1] != "" {
				target = path.Join(path.Dir(page.path), match[1])
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil {
				t.Errorf("%s: %v", page.path, err)
				continue
			}
			if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading %q", page.path, target, anchor)
			}
		}
	}
}

// anchors returns the names by which links reach the headings of a page.
func anchors(text string) []string {
	var slugs []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		slug := notInSlug.ReplaceAllString(strings.ToLower(match[1]), "")
		slugs = append(slugs, strings.ReplaceAll(slug, " ", "-"))
	}
	return slugs
}

// testSources returns the text of all the test files in each folder.
func testSources(t *testing.T) map[string]string {
	t.Helper()
	sources := map[string]string{}
	for _, file := range sourceFiles(t) {
		if strings.HasSuffix(file, "_test.go") {
			sources[path.Dir(file)] += read(t, file)
		}
	}
	return sources
}

func TestTestsThatTheDocsNameExist(t *testing.T) {
	var all strings.Builder
	for _, source := range testSources(t) {
		all.WriteString(source)
	}
	for _, page := range currentPages(t) {
		for _, name := range testName.FindAllString(page.text, -1) {
			if !strings.Contains(all.String(), "func "+name) {
				t.Errorf("%s names %s, which does not exist", page.path, name)
			}
		}
	}
}

func TestEveryPackageIsDocumented(t *testing.T) {
	sources := testSources(t)
	for _, p := range packages(t) {
		dir, ours := localPath(p.ImportPath)
		if !ours || p.Export == "" {
			continue
		}
		if p.Doc == "" {
			t.Errorf("%s has no overview", dir)
		}
		if p.importable() && !strings.Contains(sources[dir], "// Output:") {
			t.Errorf("%s has no runnable example", dir)
		}
	}
}
