// Package project_test checks the repository as a whole: its imports and its docs.
package project_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	module = "github.com/skipstone/skipstone"
	root   = "../../.."
)

func goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = root
	return cmd
}

// listed is a package as "go list" describes it.
type listed struct {
	ImportPath, Name, Doc, Export string
	Standard                      bool
	Deps                          []string
}

// local returns the package's path within the module, if it is in it.
func (p listed) local() (string, bool) { return strings.CutPrefix(p.ImportPath, module+"/") }

// public reports whether a user can import it. A package of only tests has no Export.
func (p listed) public() bool {
	path, ours := p.local()
	return ours && p.Export != "" && p.Name != "main" && !slices.Contains(strings.Split(path, "/"), "internal")
}

var listOutput = sync.OnceValues(func() ([]byte, error) {
	return goCommand("list", "-deps", "-export", "-json=ImportPath,Name,Doc,Export,Standard,Deps", "work").Output()
})

// packages returns the module's packages and all that they import, by path.
func packages(t *testing.T) map[string]listed {
	t.Helper()
	output, err := listOutput()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	all := map[string]listed{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listed
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		all[p.ImportPath] = p
	}
	return all
}
