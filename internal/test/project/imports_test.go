package project_test

import "testing"

// layers are folders, lowest first. A package may import its own layer and those before it.
// It belongs to the nearest of these folders that holds it, so most new packages need no entry.
var layers = [][]string{
	{"internal/fault", "internal/enum", "internal/tally", "internal/parallel", "internal/wire", "internal/vfs", "internal/jsonstring"},
	{"internal/filter"},
	{"bloomblock"},
	{"internal/routing", "internal/table"},
	{"internal"},
	{"segment"},
	{"lookup/storage"},
	{"lookup", "bloomblock/internal", "internal/pebblefilter"},
	{"bloomblock/pebblev1", "bloomblock/pebblev2"},
	{"segment/sst"},
	{"lookup/store"},
	{"lookup/index", "lookup/metrics", "internal/input"},
	{"bench", "internal/bench", "internal/test", "segment/sst/internal/ssttest", "bloomblock/internal/fronttest"},
	{"cmd"},
}

// layerOf returns the index in layers of the package in a folder.
func layerOf(t *testing.T, dir string) int {
	t.Helper()
	nearest, layer := "", 0
	for i, folders := range layers {
		for _, folder := range folders {
			if under(dir, folder) && len(folder) > len(nearest) {
				nearest, layer = folder, i
			}
		}
	}
	if nearest == "" {
		t.Fatalf("%s is in no layer: add its folder to the list in imports_test.go", dir)
	}
	return layer
}

func TestImportsPointOneWay(t *testing.T) {
	for _, p := range packages(t) {
		dir, ours := localPath(p.ImportPath)
		if !ours {
			continue
		}
		for _, importPath := range p.Deps {
			dependency, ours := localPath(importPath)
			if ours && layerOf(t, dependency) > layerOf(t, dir) {
				t.Errorf("%s depends on %s, which is above it among the layers in imports_test.go", dir, dependency)
			}
		}
	}
}

// dependenciesOf returns all that the package in a folder imports, directly or not.
func dependenciesOf(t *testing.T, dir string) []string {
	t.Helper()
	p, exists := packages(t)[rootModule+"/"+dir]
	if !exists {
		t.Fatalf("there is no package %s", dir)
	}
	return p.Deps
}

// These are imports that the layers would allow.
func TestPackagesThatAreKeptApart(t *testing.T) {
	rules := []struct {
		dir       string
		forbidden []string
		reason    string
	}{
		{"internal/candidates", []string{"internal/table"}, "it must know no segment format"},
		{"lookup", []string{"lookup/internal/manifest"}, "a reader's host keeps the list of segments"},
	}
	for _, rule := range rules {
		for _, importPath := range dependenciesOf(t, rule.dir) {
			dependency, ours := localPath(importPath)
			if ours && under(dependency, rule.forbidden...) {
				t.Errorf("%s depends on %s, but %s", rule.dir, dependency, rule.reason)
			}
		}
	}
}

func TestTheCoreHasFewDependencies(t *testing.T) {
	core := []string{"bloomblock", "bloomblock/dynamic", "segment", "lookup", "lookup/guard", "lookup/store"}
	allowed := []string{rootModule, "golang.org/x", "github.com/cespare/xxhash", "github.com/klauspost/compress"}
	all := packages(t)
	for _, dir := range core {
		for _, importPath := range dependenciesOf(t, dir) {
			if !all[importPath].Standard && !under(importPath, allowed...) {
				t.Errorf("%s depends on %s", dir, importPath)
			}
		}
	}
}
