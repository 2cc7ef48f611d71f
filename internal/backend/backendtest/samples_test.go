package backendtest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/graph"
)

// kindsInSource finds the operations in package graph's source, so that no list of them can be forgotten.
func kindsInSource() (kinds []string) {
	for _, path := range must(filepath.Glob("../../graph/*.go")) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Name.Name == "OutputShape" && !strings.HasSuffix(path, "_test.go") {
				kinds = append(kinds, "graph."+types.ExprString(method.Recv.List[0].Type))
			}
		}
	}
	i := slices.Index(kinds, "graph.Activation")
	kinds = slices.Delete(kinds, i, i+1)
	for activation := range graph.Activations {
		kinds = append(kinds, Kind(activation))
	}
	return kinds
}

func TestEveryOperationHasACaseAndADefinition(t *testing.T) {
	samples := Samples()
	for _, kind := range kindsInSource() {
		sample, found := samples[kind]
		if !found {
			t.Errorf("%s is in none of the Cases; add one, as op_flatten.go does", kind)
			continue
		}
		activation, isActivation := sample.Op.(graph.Activation)
		if definitions[reflect.TypeOf(sample.Op)] == nil || isActivation && activations[activation] == nil {
			t.Errorf("the reference does not define %s; call define, as op_flatten.go does", kind)
		}
	}
}
