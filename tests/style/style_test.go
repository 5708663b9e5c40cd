// Package style checks the rules for Go code that no linter of ours has.
package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// inspect calls visit with each node of each Go file under the folders, and with the node's position.
func inspect(t *testing.T, folders []string, visit func(node ast.Node, at token.Position)) {
	files := token.NewFileSet()
	for _, folder := range folders {
		require.NoError(t, filepath.WalkDir(filepath.Join("../..", folder), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				visit(node, files.Position(node.Pos()))
			}
			return nil
		}))
	}
}

// An if or a switch may declare the variables that it tests. Any other statement before its condition is
// an effect that a reader would miss.
func TestAnIfOnlyAsks(t *testing.T) {
	inspect(t, []string{"modules", "moduleutil", "tools", "tests/core", "tests/testbed/node"}, func(node ast.Node, at token.Position) {
		var first ast.Stmt
		switch node := node.(type) {
		case *ast.IfStmt:
			first = node.Init
		case *ast.SwitchStmt:
			first = node.Init
		}
		assignment, isAssignment := first.(*ast.AssignStmt)
		assert.True(t, first == nil || isAssignment && assignment.Tok == token.DEFINE, "%s: put the effect on a line of its own", at)
	})
}

// A type of the gate with more methods than this has more than one job.
func TestTheGatesTypesStaySmall(t *testing.T) {
	const mostMethods = 25
	methods := map[string]int{}
	inspect(t, []string{"moduleutil/gate", "moduleutil/internal"}, func(node ast.Node, at token.Position) {
		if method, isFunction := node.(*ast.FuncDecl); isFunction && method.Recv != nil && !strings.HasSuffix(at.Filename, "_test.go") {
			methods[filepath.Dir(at.Filename)+"."+strings.TrimPrefix(types.ExprString(method.Recv.List[0].Type), "*")]++
		}
	})
	require.NotEmpty(t, methods)
	for name, count := range methods {
		assert.LessOrEqual(t, count, mostMethods, name)
	}
}
