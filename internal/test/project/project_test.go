// Package project_test checks the repository as a whole: its modules, its imports, its style and its docs.
package project_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	rootModule = "github.com/skipstone/skipstone"
	checkout   = "../../.."
)

// run runs a program at the top of the checkout, and returns what it printed.
func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = checkout
	cmd.Stderr = &stderr

	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(output)
}

// read returns the text of a file, whose path starts at the top of the checkout.
func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, path))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// sourceFiles returns the path of every Go file, go.mod and go.work in the checkout.
//
// It also reads their sizes and times. That tells go test's cache that the calling test depends on them,
// which it cannot see when only a child process reads them.
func sourceFiles(t *testing.T) []string {
	t.Helper()
	var paths []string
	err := fs.WalkDir(os.DirFS(checkout), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && path != "." && strings.HasPrefix(name, ".") {
			return fs.SkipDir
		}
		if name != "go.mod" && name != "go.work" && filepath.Ext(name) != ".go" {
			return nil
		}
		paths = append(paths, path)
		_, err = os.Stat(filepath.Join(checkout, path))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// goPackage is a package as "go list" describes it.
type goPackage struct {
	ImportPath string
	Name       string
	Doc        string
	Export     string // the file of its export data; a package of only tests has none
	Standard   bool
	Module     struct{ Path string }

	Deps         []string // direct or not, without those of its tests
	TestImports  []string
	XTestImports []string
}

// localPath returns the folder in the checkout that an import path names, if it is one of ours.
func localPath(importPath string) (dir string, ours bool) {
	return strings.CutPrefix(importPath, rootModule+"/")
}

// importable reports whether a user's program can import the package.
func (p goPackage) importable() bool {
	elements := strings.Split(p.ImportPath, "/")
	hidden := slices.Contains(elements, "internal") || slices.Contains(elements, "vendor")
	return p.Export != "" && p.Name != "main" && !hidden
}

var listed struct {
	sync.Mutex
	packages map[string]goPackage
}

// packages returns the packages of every module in the workspace, and all that they import, by import path.
func packages(t *testing.T) map[string]goPackage {
	t.Helper()
	listed.Lock()
	defer listed.Unlock()
	if listed.packages != nil {
		return listed.packages
	}

	sourceFiles(t)
	const fields = "ImportPath,Name,Doc,Export,Standard,Module,Deps,TestImports,XTestImports"
	decoder := json.NewDecoder(strings.NewReader(run(t, "go", "list", "-deps", "-export", "-json="+fields, "work")))
	all := map[string]goPackage{}
	for decoder.More() {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all[p.ImportPath] = p
	}
	listed.packages = all
	return all
}

// under reports whether a path is one of the folders, or below one.
func under(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
}
