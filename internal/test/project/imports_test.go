package project_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers may import only those after them.
var layers = []string{"cmd/skipstone", "bench", "lookup/store", "lookup", "segment", "bloomblock"}

func TestImportsPointOneWay(t *testing.T) {
	all := packages(t)
	for i, layer := range layers {
		p, exists := all[module+"/"+layer]
		if !exists {
			t.Fatalf("there is no package %s", layer)
		}
		for _, above := range layers[:i] {
			if slices.Contains(p.Deps, module+"/"+above) {
				t.Errorf("%s depends on %s", layer, above)
			}
		}
	}
	if slices.Contains(all[module+"/segment/sst"].Deps, module+"/lookup/store") {
		t.Error("segment/sst depends on lookup/store")
	}
}

func TestTheCoreHasFewDependencies(t *testing.T) {
	allowed := []string{module + "/", "golang.org/x/", "github.com/cespare/xxhash/", "github.com/klauspost/compress"}
	all := packages(t)
	for _, core := range slices.Concat(layers[2:], []string{"bloomblock/dynamic", "lookup/guard"}) {
		for _, dep := range all[module+"/"+core].Deps {
			if !all[dep].Standard && !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
				t.Errorf("%s depends on %s", core, dep)
			}
		}
	}
}

// A replace directive would make "go install" refuse the module.
func TestGoModHasNoReplace(t *testing.T) {
	mod, err := os.ReadFile(root + "/go.mod")
	if err != nil {
		t.Fatal(err)
	}
	if line := regexp.MustCompile(`(?m)^replace\b.*`).Find(mod); line != nil {
		t.Errorf("go.mod has %q", line)
	}
}
