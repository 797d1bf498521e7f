package bloomblock_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"regexp"
	"testing"

	"github.com/skipstone/skipstone/bloomblock"
)

// go doc shows no fields for an alias, so its comment has to.
func TestCommentsOfAliasesListEveryField(t *testing.T) {
	for _, c := range []struct {
		file string
		typ  reflect.Type
	}{
		{"options.go", reflect.TypeFor[bloomblock.Options]()},
		{"filter.go", reflect.TypeFor[bloomblock.Info]()},
		{"size.go", reflect.TypeFor[bloomblock.Sizing]()},
		{"size.go", reflect.TypeFor[bloomblock.Budget]()},
	} {
		comment := commentOf(t, c.file, c.typ.Name())
		for field := range c.typ.Fields() {
			declared := regexp.MustCompile(`(?m)^\t(\w+, )*` + field.Name + `(, \w+)* ` + field.Type.Name() + `$`)
			if !declared.MatchString(comment) {
				t.Errorf("the comment of %s lacks %s %s", c.typ.Name(), field.Name, field.Type.Name())
			}
		}
	}
}

func commentOf(t *testing.T, path, typeName string) string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for _, decl := range file.Decls {
		d, ok := decl.(*ast.GenDecl)
		if ok && d.Tok == token.TYPE && d.Specs[0].(*ast.TypeSpec).Name.Name == typeName {
			return d.Doc.Text()
		}
	}
	t.Fatalf("%s does not declare %s", path, typeName)
	return ""
}
