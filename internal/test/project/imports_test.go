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
	checkLayers(t, layers)
	checkLayers(t, lookupLayers)
	if slices.Contains(packages(t)[module+"/segment/sst"].Deps, module+"/lookup/store") {
		t.Error("segment/sst depends on lookup/store")
	}
}

func checkLayers(t *testing.T, layers []string) {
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
}

// internalLayers are the packages under the root internal/, lowest first. Each
// may import its own layer and those before it. One that is not listed is above
// them all.
var internalLayers = [][]string{
	{"fault", "enum", "tally", "parallel", "wire", "vfs", "jsonstring"},
	{"filter"},
	{"routing", "table"},
	{"merge", "candidates", "survey", "render"},
}

func internalLayer(path string) int {
	for i, layer := range internalLayers {
		if slices.ContainsFunc(layer, func(name string) bool { return under(path, "internal/"+name) }) {
			return i
		}
	}
	return len(internalLayers)
}

// lookupLayers are the packages inside lookup, each of which may import only those after it.
var lookupLayers = []string{
	"lookup/index", "lookup/store", "lookup/store/internal/compaction", "lookup/store/internal/pack", "lookup/store/internal/memtable",
	"lookup/internal/routed", "lookup/internal/manifest", "lookup/internal/storage",
	"lookup", "lookup/internal/live", "lookup/internal/tablecache", "lookup/internal/immutable",
}

// under reports whether a package is one of the given ones, or below one.
func under(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(path+"/", dir+"/") })
}

func TestInternalImportsPointOneWay(t *testing.T) {
	all := packages(t)
	for _, p := range all {
		path, ours := p.local()
		if !ours || !under(path, "internal") || under(path, "internal/test", "internal/bench") {
			continue
		}
		for _, name := range p.Deps {
			switch dep, ours := all[name].local(); {
			case !ours:
			case under(dep, "lookup", "bench", "cmd"), under(dep, "internal") && internalLayer(dep) > internalLayer(path):
				t.Errorf("%s depends on %s, which is above it", path, dep)
			case under(path, "internal/candidates") && under(dep, "internal/table", "segment"):
				t.Errorf("%s depends on %s, and must know no segment format", path, dep)
			}
		}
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

func TestTheDocsStateTheLimitsOfPebblesVersions(t *testing.T) {
	list := func(args ...string) string {
		out, err := goCommand(append([]string{"list"}, args...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(out))
	}
	swiss := read(t, list("-f", "{{.Dir}}", "github.com/cockroachdb/swiss")+"/runtime_go1.20.go")
	tags := regexp.MustCompile(`(?m)^//go:build .*(!go1\.\d+)\) \|\| (\w+)`).FindStringSubmatch(swiss)
	if tags == nil {
		t.Fatal("swiss no longer limits the version of Go: update the docs")
	}
	page := read(t, root+"/docs/embedding.md")
	for _, want := range []string{tags[1], "-tags " + tags[2], "requires Pebble " + list("-m", "-f", "{{.Version}}", "github.com/cockroachdb/pebble")} {
		if !strings.Contains(page, want) {
			t.Errorf("embedding.md does not say %q", want)
		}
	}
}
