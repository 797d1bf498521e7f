package project_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// nextAPIFile holds the exports of the next release. The other files beside it
// are released, and never change.
const nextAPIFile = root + "/api/v2.txt"

var record = flag.Bool("record", false, "write the unreleased exports to "+nextAPIFile)

// The record has a line for each fact that a program can depend on, so a line
// that no longer holds is an incompatible change.
func TestTheAPIOnlyGrows(t *testing.T) {
	files, err := filepath.Glob(root + "/api/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no record: %v", err)
	}
	var recorded []string
	for _, file := range files {
		if !*record || file != filepath.FromSlash(nextAPIFile) {
			recorded = append(recorded, strings.FieldsFunc(read(t, file), func(r rune) bool { return r == '\n' })...)
		}
	}
	current := currentAPI(t)
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			t.Errorf("incompatible change; this no longer holds: %s", line)
		}
	}
	var added strings.Builder
	for _, line := range current {
		if !slices.Contains(recorded, line) {
			added.WriteString(line + "\n")
		}
	}
	if *record {
		if err := os.WriteFile(nextAPIFile, []byte(added.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if added.Len() > 0 {
		t.Errorf("not recorded; hide these, or promise them with -record:\n%s", &added)
	}
}

func currentAPI(t *testing.T) (lines []string) {
	all := packages(t)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(all[path].Export)
	})
	for _, p := range all {
		if !p.public() {
			continue
		}
		pkg, err := compiled.Import(p.ImportPath)
		if err != nil {
			t.Fatal(err)
		}
		path, _ := p.local()
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				for _, fact := range describe(object) {
					lines = append(lines, path+": "+fact)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(object types.Object) []string {
	w := typeWriter{object.Pkg()}
	switch o := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", o.Name(), w.of(o.Type()), o.Val().ExactString())}
	case *types.Func:
		return []string{"func " + o.Name() + w.signature(o.Signature())}
	case *types.TypeName:
		return w.facts(o)
	default:
		return []string{fmt.Sprintf("var %s %s", o.Name(), w.of(o.Type()))}
	}
}

// typeWriter spells types without parameter names, which no caller depends on.
type typeWriter struct{ pkg *types.Package }

func (w typeWriter) of(t types.Type) string {
	if signature, isFunc := t.(*types.Signature); isFunc {
		return "func" + w.signature(signature)
	}
	return types.TypeString(t, func(p *types.Package) string {
		if p == w.pkg {
			return ""
		}
		return strings.TrimPrefix(p.Path(), module+"/")
	})
}

func (w typeWriter) signature(s *types.Signature) string {
	list := func(tuple *types.Tuple) (names []string) {
		for v := range tuple.Variables() {
			names = append(names, w.of(v.Type()))
		}
		return names
	}
	params := list(s.Params())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	return strings.TrimSuffix(fmt.Sprintf("(%s) (%s)", strings.Join(params, ", "), strings.Join(list(s.Results()), ", ")), " ()")
}

func (w typeWriter) facts(o *types.TypeName) (facts []string) {
	name := o.Name()
	switch t := o.Type().Underlying().(type) {
	case *types.Interface:
		// One line, because a new method breaks every implementation.
		var methods []string
		for m := range t.Methods() {
			methods = append(methods, m.Name()+w.signature(m.Signature()))
		}
		return []string{fmt.Sprintf("type %s interface { %s }", name, strings.Join(methods, "; "))}
	case *types.Struct:
		facts = w.structFacts(name, t)
	default:
		facts = []string{fmt.Sprintf("type %s %s", name, w.of(t))}
	}
	onValue := types.NewMethodSet(o.Type())
	for m := range types.NewMethodSet(types.NewPointer(o.Type())).Methods() {
		if method := m.Obj().(*types.Func); method.Exported() {
			receiver := name
			if onValue.Lookup(method.Pkg(), method.Name()) == nil {
				receiver = "*" + name
			}
			facts = append(facts, fmt.Sprintf("method (%s) %s%s", receiver, method.Name(), w.signature(method.Signature())))
		}
	}
	return facts
}

func (w typeWriter) structFacts(name string, t *types.Struct) []string {
	facts := []string{"type " + name + " struct"}
	var fields []string
	for i := range t.NumFields() {
		if field := t.Field(i); field.Exported() {
			fields = append(fields, field.Name())
			facts = append(facts, strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", name, field.Name(), w.of(field.Type()), t.Tag(i))))
		}
	}
	if len(fields) == t.NumFields() {
		facts = append(facts, fmt.Sprintf("type %s takes the unkeyed literal {%s}", name, strings.Join(fields, ", ")))
	}
	if types.Comparable(t) {
		facts = append(facts, "type "+name+" is comparable")
	}
	return facts
}
