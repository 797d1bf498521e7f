package project_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"testing"
)

// No linter has this rule. "if s.end(); s.routes != nil" hides a step inside a condition.
func TestNoStatementIsFoldedIntoACondition(t *testing.T) {
	positions := token.NewFileSet()
	for _, name := range sourceFiles(t) {
		if path.Ext(name) != ".go" {
			continue
		}
		file, err := parser.ParseFile(positions, name, read(t, name), parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if isFolded(node) {
				t.Errorf("%s: give the first statement a line of its own", positions.Position(node.Pos()))
			}
		}
	}
}

func TestWhatCountsAsFolded(t *testing.T) {
	for code, want := range map[string]bool{
		"if err := f(); err != nil {}":         false,
		"if x, err = f(); err != nil {}":       false,
		"switch n := f(); { case n > 0: }":     false,
		"if f(); ok {}":                        true,
		"if n++; n > 0 {}":                     true,
		"if s.x = f(); s.x == nil {}":          true,
		"if n := f(); ok { print(n) }":         true,
		"switch s.end(); { case s.x == nil: }": true,
	} {
		function, err := parser.ParseExpr("func() {" + code + "}")
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.ContainsFunc(slices.Collect(ast.Preorder(function)), isFolded); got != want {
			t.Errorf("%s: folded is %v", code, got)
		}
	}
}

func isFolded(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init != nil && !serves(node.Init, node.Cond)
	case *ast.SwitchStmt:
		return node.Init != nil && !serves(node.Init, node.Tag) && !serves(node.Init, node.Body)
	}
	return false
}

// serves reports whether a statement only gets a value, or an error, for a condition to test.
func serves(statement ast.Stmt, condition ast.Node) bool {
	assignment, assigns := statement.(*ast.AssignStmt)
	if !assigns || condition == nil {
		return false
	}
	var names []string
	for _, target := range assignment.Lhs {
		if name, isName := target.(*ast.Ident); isName {
			names = append(names, name.Name)
		}
	}
	setsError := assignment.Tok == token.ASSIGN && slices.Contains(names, "err")
	if assignment.Tok != token.DEFINE && !setsError {
		return false
	}
	for node := range ast.Preorder(condition) {
		if name, isName := node.(*ast.Ident); isName && slices.Contains(names, name.Name) {
			return true
		}
	}
	return false
}
