package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts the real main on the PATH as "skipstone".
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"skipstone": main})
}

// childEnv is added to the environment of every run of the command. The race
// detector would otherwise sleep a second at each exit.
var childEnv = []string{"GORACE=atexit_sleep_ms=0", "AWS_EC2_METADATA_DISABLED=true"}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, childEnv...)
			return nil
		},
		Cmds: scriptCommands,
	})
}

// scriptCommands may be added to by the init function of another test file.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"exits":       scriptCommand("CODE PROGRAM ARG...", 2, scriptExits),
	"rows":        scriptCommand("FILE FIRST LAST FORMAT [HEADER]", 4, scriptRows),
	"unescape":    scriptCommand("FILE GO-STRING", 2, scriptUnescape),
	"glob":        scriptCommand("VARIABLE PATTERN", 2, scriptGlob),
	"flip":        scriptCommand("FILE OFFSET", 2, scriptFlip),
	"oldstore":    scriptCommand("RELEASED-STORE DIR", 2, scriptOldStore),
	"age":         scriptCommand("DIR DURATION", 2, scriptAge),
	"fingerprint": scriptCommand("DIR FILE", 2, scriptFingerprint),
}

func scriptCommand(usage string, minArgs int, body func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < minArgs {
			ts.Fatalf("want arguments %s, and no negation", usage)
		}
		body(ts, args)
	}
}

func scriptInt(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

// scriptExits runs a program and checks its exact exit code.
func scriptExits(ts *testscript.TestScript, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if want := scriptInt(ts, args[0]); got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// scriptRows writes a line for each number, by a format such as 'k%[1]d,v%[1]d'.
func scriptRows(ts *testscript.TestScript, args []string) {
	var text bytes.Buffer
	for _, header := range args[4:] {
		fmt.Fprintln(&text, header)
	}
	for i, last := scriptInt(ts, args[1]), scriptInt(ts, args[2]); i <= last; i++ {
		fmt.Fprintf(&text, args[3]+"\n", i)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), text.Bytes(), 0o666))
}

// scriptUnescape writes bytes that a script cannot hold, such as 'a\xff\r\n'.
func scriptUnescape(ts *testscript.TestScript, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o666))
}

// scriptGlob sets a variable to the first match, and the same name with _NAME
// to its last element.
func scriptGlob(ts *testscript.TestScript, args []string) {
	matches, err := filepath.Glob(ts.MkAbs(args[1]))
	ts.Check(err)
	if len(matches) == 0 {
		ts.Fatalf("nothing matches %s", args[1])
	}
	ts.Setenv(args[0], matches[0])
	ts.Setenv(args[0]+"_NAME", filepath.Base(matches[0]))
}

// scriptFlip inverts one byte. A negative offset counts from the end.
func scriptFlip(ts *testscript.TestScript, args []string) {
	data, offset := []byte(ts.ReadFile(args[0])), scriptInt(ts, args[1])
	if offset < 0 {
		offset += len(data)
	}
	data[offset] ^= 0xff
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}

// scriptOldStore copies a store that an earlier release wrote, such as v1/store.
func scriptOldStore(ts *testscript.TestScript, args []string) {
	released := filepath.Join("..", "..", "lookup", "store", "testdata", args[0])
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(released)))
}

// scriptAge makes every file of a tree look that old.
func scriptAge(ts *testscript.TestScript, args []string) {
	age, err := time.ParseDuration(args[1])
	ts.Check(err)
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}))
}

// scriptFingerprint lists a tree's files with their hashes, for cmp.
func scriptFingerprint(ts *testscript.TestScript, args []string) {
	listing, err := fingerprint(ts.MkAbs(args[0]))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(listing), 0o666))
}

func fingerprint(dir string) (string, error) {
	var listing strings.Builder
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		fmt.Fprintf(&listing, "%s %x\n", name, sha256.Sum256(data))
		return err
	})
	return listing.String(), err
}
