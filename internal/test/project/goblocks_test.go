package project_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A "go" block is a whole file, some declarations, or some statements. The last two are fragments.
//
// A fragment is type-checked together with its page's preamble: a Go file that declares what the page takes for
// granted. It sees the preamble's imports, and the standard library's packages and ours need none. Variables may go
// unused, and statements may return anything. Blocks do not see each other. A page that uses one name for two
// things has a second preamble, PAGE.2.go, and each of its blocks must compile with one of them.

const (
	currentPreambles  = "internal/test/project/testdata/preambles/current"
	releasedPreambles = "internal/test/project/testdata/preambles/released"

	// commonNames are declared for every fragment.
	commonNames = "package p\nvar (\nctx context.Context\nerr error\n)\n"
)

func TestTheGoBlocksInTheDocsCompile(t *testing.T) {
	checkGoBlocks(t, currentPreambles, currentPages(t))
}

func TestFaultsInAGoBlockAreFound(t *testing.T) {
	checker := newBlockChecker(t)
	const preamble = "package p\nvar s *store.Store"
	for code, want := range map[string]string{
		`value, found, err := s.Get(ctx, nil)`:             "",
		`return s.Close()`:                                 "",
		`func size(b []byte) int { return len(b) }`:        "",
		`value, err := s.Get(ctx, nil)`:                    "assignment mismatch",
		`s.Get(ctx, "key")`:                                "cannot use",
		`return s.Shut()`:                                  "s.Shut undefined",
		`opts := store.Options{Colour: true}`:              "unknown field",
		`f := func() { return s.Close() }`:                 "too many return values",
		`other.Close()`:                                    "undefined: other",
		`s.Get(ctx,`:                                       "expected",
		"package main\nfunc main() { fmt.Println() }":      "undefined: fmt",
		"package main\nimport \"os\"\nfunc main() {}":      "imported and not used",
		"package main\nfunc main() { println(\"slate\") }": "",
	} {
		err := checker.check("page.md", block{line: 7, code: code}, preamble)
		if want == "" {
			if err != nil {
				t.Errorf("%s: %v", code, err)
			}
			continue
		}
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "page.md:") {
			t.Errorf("%s: got %v, want %q and a place in the page", code, err, want)
		}
	}
}

func checkGoBlocks(t *testing.T, preambleDir string, pages []page) {
	t.Helper()
	checker := newBlockChecker(t)
	count := 0
	for _, page := range pages {
		stem := path.Join(preambleDir, strings.TrimSuffix(path.Base(page.path), ".md"))
		preambles := readPreambles(t, stem)
		for _, block := range page.blocks("go") {
			count++
			if err := checker.checkWithAny(page.path, block, preambles); err != nil {
				t.Errorf("a Go block does not compile:\n%v\nCorrect it. If it uses a variable or another project's package that the "+
					"page takes for granted, declare or import that in %s.go (package p).", err, stem)
			}
		}
	}
	if count == 0 {
		t.Error("found no Go blocks")
	}
}

// readPreambles returns the text of STEM.go, STEM.2.go and so on, or one empty preamble if there is none.
func readPreambles(t *testing.T, stem string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(checkout), stem+".*")
	if err != nil {
		t.Fatal(err)
	}
	if len(paths) == 0 {
		return []string{"package p"}
	}

	var preambles []string
	for _, path := range paths {
		preambles = append(preambles, fmt.Sprintf("//line %s:1\n%s", path, read(t, path)))
	}
	return preambles
}

// blockChecker type-checks blocks against the export data of the workspace's packages.
type blockChecker struct {
	files    *token.FileSet
	importer types.Importer
	implied  map[string]string // the import path of each package name that needs no import
}

func newBlockChecker(t *testing.T) *blockChecker {
	t.Helper()
	all := packages(t)
	files := token.NewFileSet()
	openExportData := func(importPath string) (io.ReadCloser, error) {
		if all[importPath].Export == "" {
			return nil, errors.New("no package of ours imports it")
		}
		return os.Open(all[importPath].Export)
	}

	return &blockChecker{files: files, importer: importer.ForCompiler(files, "gc", openExportData), implied: impliedImports(all)}
}

// impliedImports returns the import path of each public package of ours or of the standard library, by its name.
// Of two with one name, ours wins, and then the one with the shorter path.
func impliedImports(all map[string]goPackage) map[string]string {
	paths := slices.Sorted(maps.Keys(all))
	slices.SortStableFunc(paths, func(a, b string) int { return len(b) - len(a) })

	standard := map[string]string{}
	ours := map[string]string{}
	for _, importPath := range paths {
		p := all[importPath]
		switch {
		case !p.importable():
		case p.Standard:
			standard[p.Name] = importPath
		case under(importPath, rootModule):
			ours[p.Name] = importPath
		}
	}
	maps.Copy(standard, ours)
	return standard
}

// checkWithAny returns nil if the block compiles with one of the preambles, and otherwise its faults with each.
func (c *blockChecker) checkWithAny(pagePath string, b block, preambles []string) error {
	var faults []error
	for _, preamble := range preambles {
		err := c.check(pagePath, b, preamble)
		if err == nil {
			return nil
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

// check returns the faults of one block of a page.
func (c *blockChecker) check(pagePath string, b block, preamble string) error {
	located := fmt.Sprintf("//line %s:%d\n%s", pagePath, b.line, b.code)
	if file, err := c.parse(located); err == nil {
		return c.typeCheck(file, func(types.Error) bool { return false })
	}

	given, err := c.parse(preamble)
	if err != nil {
		return err
	}
	common, err := c.parse(commonNames)
	if err != nil {
		return err
	}

	fragment, err := c.parse("package p\n" + located)
	var ownReturns map[token.Pos]bool
	if err != nil {
		fragment, err = c.parse("package p\nfunc _() {\n" + located + "\n}")
		if err != nil {
			return err
		}
		ownReturns = returnedValues(fragment)
	}

	return c.typeCheck(c.merge(given, common, fragment), func(fault types.Error) bool {
		unused := strings.Contains(fault.Msg, "and not used")
		returnsValues := ownReturns[fault.Pos] && strings.HasPrefix(fault.Msg, "too many return values")
		return unused || returnsValues
	})
}

func (c *blockChecker) parse(source string) (*ast.File, error) {
	return parser.ParseFile(c.files, "", source, parser.SkipObjectResolution)
}

// returnedValues returns where the values of each return statement begin, outside function literals.
func returnedValues(file *ast.File) map[token.Pos]bool {
	positions := map[token.Pos]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		if statement, ok := node.(*ast.ReturnStmt); ok && len(statement.Results) > 0 {
			positions[statement.Results[0].Pos()] = true
		}
		_, isLiteral := node.(*ast.FuncLit)
		return !isLiteral
	})
	return positions
}

// merge returns one file with the declarations of several, so that they share their imports. It adds the implied
// imports that they use.
func (c *blockChecker) merge(files ...*ast.File) *ast.File {
	merged := &ast.File{Name: ast.NewIdent("p")}
	for _, file := range files {
		merged.Decls = append(merged.Decls, file.Decls...)
	}

	taken := c.topLevelNames(merged)
	imports := &ast.GenDecl{Tok: token.IMPORT}
	for node := range ast.Preorder(merged) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		name := types.ExprString(selector.X)
		if importPath, ok := c.implied[name]; ok && !taken[name] {
			taken[name] = true
			literal := &ast.BasicLit{Kind: token.STRING, Value: strconv.Quote(importPath)}
			imports.Specs = append(imports.Specs, &ast.ImportSpec{Path: literal})
		}
	}
	merged.Decls = append(merged.Decls, imports)
	return merged
}

// topLevelNames returns the names that a file declares or imports.
func (c *blockChecker) topLevelNames(file *ast.File) map[string]bool {
	config := types.Config{Importer: c.importer, Error: func(error) {}}
	p, _ := config.Check("p", c.files, []*ast.File{file}, nil) // errors are for the full check to report

	names := map[string]bool{}
	fileScope := p.Scope().Child(0)
	for _, name := range slices.Concat(p.Scope().Names(), fileScope.Names()) {
		names[name] = true
	}
	return names
}

// typeCheck returns the errors in a file, but for those that are tolerated.
func (c *blockChecker) typeCheck(file *ast.File, tolerated func(types.Error) bool) error {
	var faults []error
	config := types.Config{Importer: c.importer, Error: func(err error) {
		if fault, ok := errors.AsType[types.Error](err); !ok || !tolerated(fault) {
			faults = append(faults, err)
		}
	}}
	_, _ = config.Check("p", c.files, []*ast.File{file}, nil) // every error goes to config.Error
	return errors.Join(faults...)
}
