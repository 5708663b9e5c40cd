package sdk

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHelmStaysInThisPackage(t *testing.T) {
	here, err := filepath.Abs(".")
	require.NoError(t, err)
	importers := map[string]bool{}
	require.NoError(t, filepath.WalkDir(filepath.Join(here, "../../.."), func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, imported := range file.Imports {
			if from := strings.Trim(imported.Path.Value, `"`); strings.HasPrefix(from, "helm.sh/") {
				importers[filepath.Dir(name)] = true
				assert.False(t, exports(file, path.Base(from)), "%s exports a type of %s", name, from)
			}
		}
		return nil
	}))
	assert.Equal(t, map[string]bool{here: true}, importers)
}

// exports reports whether the package is named in an exported signature, field or type.
func exports(file *ast.File, name string) (found bool) {
	var visit func(node ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Name.IsExported() {
				ast.Inspect(node.Type, visit)
			}
			return false
		case *ast.StructType:
			for _, field := range node.Fields.List {
				if len(field.Names) == 0 || field.Names[0].IsExported() {
					ast.Inspect(field.Type, visit)
				}
			}
			return false
		case *ast.SelectorExpr:
			qualifier, _ := node.X.(*ast.Ident)
			found = found || qualifier != nil && qualifier.Name == name
		}
		return true
	}
	ast.Inspect(file, visit)
	return found
}
