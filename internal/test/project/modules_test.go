package project_test

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	pebbleV1 = "github.com/cockroachdb/pebble"
	pebbleV2 = pebbleV1 + "/v2"
)

// goMod is a go.mod file as "go mod edit -json" describes it.
type goMod struct {
	Module  struct{ Path string }
	Require []struct{ Path, Version string }
	Replace []struct{ Old struct{ Path string } }
}

func readGoMod(t *testing.T, dir string) goMod {
	t.Helper()
	sourceFiles(t)
	var mod goMod
	if err := json.Unmarshal([]byte(run(t, "go", "mod", "edit", "-json", path.Join(dir, "go.mod"))), &mod); err != nil {
		t.Fatal(err)
	}
	return mod
}

// moduleDirs returns every folder of the checkout that has a go.mod.
func moduleDirs(t *testing.T) []string {
	t.Helper()
	var dirs []string
	for _, file := range sourceFiles(t) {
		if path.Base(file) == "go.mod" {
			dirs = append(dirs, path.Dir(file))
		}
	}
	return dirs
}

// pebbleOf returns the module of Pebble that an import path lies in, or "".
func pebbleOf(importPath string) string {
	switch {
	case under(importPath, pebbleV2):
		return pebbleV2
	case under(importPath, pebbleV1):
		return pebbleV1
	default:
		return ""
	}
}

// Requiring Pebble v2 raises DataDog/zstd, with which v1 cannot read its own tables. Requiring v1 moves a program off
// Pebble's master. A module requires what its tests import, so they count too.
func TestAModuleRequiresOnlyItsOwnPebble(t *testing.T) {
	ownPebble := map[string]string{
		".":                   "",
		"bloomblock/pebblev1": pebbleV1,
		"bloomblock/pebblev2": pebbleV2,
		"segment/sst":         pebbleV2,
	}
	for dir, own := range ownPebble {
		mod := readGoMod(t, dir)
		for _, required := range mod.Require {
			if pebble := pebbleOf(required.Path); pebble != "" && pebble != own {
				t.Errorf("the go.mod of %s requires %s", mod.Module.Path, pebble)
			}
		}

		for _, p := range packages(t) {
			if p.Module.Path != mod.Module.Path {
				continue
			}
			for _, pebble := range pebblesLinkedBy(t, p) {
				if pebble != own {
					t.Errorf("%s or its tests depend on %s", p.ImportPath, pebble)
				}
			}
		}
	}
}

// pebblesLinkedBy returns the modules of Pebble that a package or its tests depend on.
func pebblesLinkedBy(t *testing.T, p goPackage) []string {
	t.Helper()
	linked := slices.Clone(p.Deps)
	for _, importPath := range slices.Concat(p.TestImports, p.XTestImports) {
		linked = append(linked, importPath)
		linked = append(linked, packages(t)[importPath].Deps...)
	}

	var pebbles []string
	for _, importPath := range linked {
		if pebble := pebbleOf(importPath); pebble != "" && !slices.Contains(pebbles, pebble) {
			pebbles = append(pebbles, pebble)
		}
	}
	return pebbles
}

// Only then does "go test work" run every test.
func TestEveryModuleIsInTheWorkspace(t *testing.T) {
	inWorkspace := strings.Fields(run(t, "go", "list", "-m"))
	for _, dir := range moduleDirs(t) {
		if !slices.Contains(inWorkspace, path.Join(rootModule, dir)) {
			t.Errorf("go.work does not use %s", dir)
		}
	}
}

// "go install" refuses a module that has a replace directive, and a library's users never see one.
func TestNoModuleHasAReplace(t *testing.T) {
	for _, dir := range moduleDirs(t) {
		mod := readGoMod(t, dir)
		for _, replaced := range mod.Replace {
			t.Errorf("the go.mod of %s replaces %s", mod.Module.Path, replaced.Old.Path)
		}
	}
}

func TestTheDocsStateTheLimitsOfPebblesVersions(t *testing.T) {
	var wanted []string
	for _, adapter := range []string{"bloomblock/pebblev1", "bloomblock/pebblev2"} {
		for _, required := range readGoMod(t, adapter).Require {
			if pebbleOf(required.Path) != "" {
				wanted = append(wanted, strings.TrimPrefix(required.Version, "v"))
			}
		}
	}

	// Pebble v2 needs swiss, whose build tags refuse the versions of Go that it does not know.
	const swiss = "github.com/cockroachdb/swiss"
	swissDir := strings.TrimSpace(run(t, "go", "list", "-f", "{{.Dir}}", swiss))
	source, err := os.ReadFile(filepath.Join(swissDir, "runtime_go1.20.go"))
	if err != nil {
		t.Fatal(err)
	}
	tags := regexp.MustCompile(`(?m)^//go:build .*(!go1\.\d+)\) \|\| (\w+)`).FindStringSubmatch(string(source))
	if tags == nil {
		t.Fatal("swiss no longer limits the version of Go: update the docs")
	}
	wanted = append(wanted, tags[1], "-tags "+tags[2])

	pages := currentPages(t)
	for _, text := range wanted {
		if !slices.ContainsFunc(pages, func(p page) bool { return strings.Contains(p.text, text) }) {
			t.Errorf("no page says %q", text)
		}
	}
}
