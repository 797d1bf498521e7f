package project_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

var released = flag.Bool("released", false, "run the docs and examples of each release, which needs git and the whole history")

// brokenCommands are the commands in released docs that no longer run. Each has an upgrade step, which runs instead.
var brokenCommands = []struct{ was, becomes, reason string }{
	{
		was:     "skipstone load old.db users.csv --format-version 1",
		becomes: "skipstone load old.db users.csv",
		reason:  "old formats are read, but not written",
	},
	{
		was:     "skipstone rebuild users.db --filter ribbon --fpr 0.01%",
		becomes: "skipstone rebuild users.db --wasted-reads 0.0001",
		reason:  "every store is routed, so rebuild takes a budget, and no kind or rate",
	},
	{
		was:     "skipstone rebuild demo.db --filter ribbon --memory 64KiB",
		becomes: "skipstone rebuild demo.db --memory 64KiB",
		reason:  "every store is routed, so rebuild takes a budget, and no kind or rate",
	},
}

// brokenExamples are the released files of examples that no longer run, each with the reason.
var brokenExamples = map[string]string{
	"bench/pebble/example_test.go": "the package moved into the command, so that the root requires no Pebble",
	"bench/example_test.go":        "bench.Standard moved into the command, with the kinds of store that it compared",
}

// upgradedExamples are the released files of examples that run only after an upgrade step.
var upgradedExamples = map[string]struct{ was, becomes, reason string }{
	"lookup/store/inspect_example_test.go": {
		was: "\tinspection, err := s.Inspect(",
		becomes: `	if _, err := s.Rebuild(ctx, store.RebuildOptions{Budget: bloomblock.Budget{MemoryBytes: 600}}); err != nil {
		log.Panic(err)
	}
	inspection, err := s.Inspect(`,
		reason: "every store is routed, so it takes a budget, and not Segment.Filter, to make its filters small",
	},
}

// release is a line of testdata/releases.
type release struct{ name, commit string }

func releases(t *testing.T) []release {
	t.Helper()
	if !*released {
		t.Skip("skipped without -released; scripts/check-install passes it")
	}
	return listReleases(t)
}

func listReleases(t *testing.T) []release {
	t.Helper()
	var all []release
	for line := range strings.Lines(read(t, "internal/test/project/testdata/releases")) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		name, commit, _ := strings.Cut(strings.TrimSpace(line), " ")
		all = append(all, release{name: name, commit: commit})
	}
	return all
}

// files returns the paths of all the release's files.
func (r release) files(t *testing.T) []string {
	t.Helper()
	return strings.Fields(run(t, "git", "ls-tree", "-r", "--name-only", r.commit))
}

func (r release) read(t *testing.T, file string) string {
	t.Helper()
	return run(t, "git", "show", r.commit+":"+file)
}

// releasedPages returns the README and the docs of every release.
func releasedPages(t *testing.T) []page {
	t.Helper()
	var pages []page
	for _, release := range releases(t) {
		for _, file := range release.files(t) {
			if file == "README.md" || (under(file, "docs") && path.Ext(file) == ".md") {
				pages = append(pages, page{path: path.Join(release.name, file), text: release.read(t, file)})
			}
		}
	}
	return pages
}

func TestReleasedCommandsRun(t *testing.T) {
	pages := releasedPages(t)
	for _, broken := range brokenCommands {
		found := false
		for i, page := range pages {
			if strings.Contains(page.text, broken.was) {
				found = true
				pages[i].text = strings.ReplaceAll(page.text, broken.was, broken.becomes)
			}
		}
		if !found {
			t.Errorf("no release shows %q", broken.was)
		}
		t.Logf("not run, as %s: %s", broken.reason, broken.was)
	}
	runShellBlocks(t, buildCommand(t), pages)
}

func TestReleasedGoBlocksCompile(t *testing.T) {
	checkGoBlocks(t, releasedPreambles, releasedPages(t))
}

// The examples run as the tests of a user's module, which can import nothing internal.
func TestReleasedExamplesRun(t *testing.T) {
	all := releases(t)
	sourceFiles(t)
	dir := t.TempDir()

	count := 0
	for _, release := range all {
		for _, file := range release.files(t) {
			if !strings.Contains(path.Base(file), "example") || !strings.HasSuffix(file, "_test.go") {
				continue
			}
			if reason, broken := brokenExamples[file]; broken {
				t.Logf("not run, as %s: %s", reason, path.Join(release.name, file))
				continue
			}
			source := release.read(t, file)
			if step, upgraded := upgradedExamples[file]; upgraded {
				t.Logf("upgraded, as %s: %s", step.reason, path.Join(release.name, file))
				source = strings.Replace(source, step.was, step.becomes, 1)
			}
			write(t, filepath.Join(dir, release.name, file), source)
			count++
		}
	}
	if count == 0 {
		t.Fatal("found no examples")
	}

	// In a workspace with the checkout, they link the packages that its own tests have compiled.
	goVersion := strings.Fields(run(t, "go", "list", "-m", "-f", "{{.GoVersion}}", rootModule))[0]
	ourModules := run(t, "go", "list", "-m", "-f", `{{printf "%q" .Dir}}`)
	write(t, filepath.Join(dir, "go.mod"), fmt.Sprintf("module example.test/released\ngo %s\n", goVersion))
	write(t, filepath.Join(dir, "go.work"), fmt.Sprintf("go %s\nuse (\n.\n%s)\n", goVersion, ourModules))

	// Vet would look for the names that the examples are of in their own folder.
	cmd := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "./...")
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK="+filepath.Join(dir, "go.work"))
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func write(t *testing.T, file, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}
