package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestLoadingParquet(t *testing.T) {
	type resource struct {
		Trace string `parquet:"trace"`
	}
	type event struct {
		ID       int64    `parquet:"id"`
		Resource resource `parquet:"resource"`
	}
	path, byID, byTrace := filepath.Join(t.TempDir(), "events.parquet"), t.TempDir(), t.TempDir()
	if err := parquet.WriteFile(path, []event{{7, resource{"t1"}}, {8, resource{"t2"}}, {9, resource{"t1"}}}); err != nil {
		t.Fatal(err)
	}
	runWith(t, "", exitDone, "load", byID, path, "--key", "id")
	if got := runWith(t, "", exitDone, "get", byID, "8"); string(got) != `{"id":8,"resource":{"trace":"t2"}}`+"\n" {
		t.Errorf("got %s", got)
	}

	piped := string(must(os.ReadFile(path)))
	summary := runWith(t, piped, exitDone, "load", byTrace, "-",
		"--format", "parquet", "--key", "resource.trace", "--value", "id", "--json")
	if !strings.Contains(string(summary), `"stored":2,"replaced":1,`) {
		t.Errorf("got %s", summary)
	}
	if got := runWith(t, "", exitDone, "dump", byTrace); string(got) != "t1\t9\nt2\t8\n" {
		t.Errorf("got %q", got)
	}
}
