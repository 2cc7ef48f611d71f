package archtest

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// publicPackages loads the types of every package that users can import.
func publicPackages(t *testing.T) (packages []*types.Package) {
	t.Helper()
	public := map[string]bool{}
	for file := range moduleImports(t) {
		if folder := path.Dir(file); !under(folder, "cmd", "bench") && !isInternal(folder) {
			public[module+folder] = true
		}
	}
	names := slices.Sorted(maps.Keys(public))
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, names...)...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled := strings.Split(string(output), "\n")
	loader := importer.ForCompiler(token.NewFileSet(), "gc", func(name string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(names, name)])
	})
	for _, name := range names {
		pkg, err := loader.Import(name)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

func isInternal(folder string) bool { return strings.Contains("/"+folder+"/", "/internal/") }

// leakFinder walks all that a user can reach from exported names: signatures, fields and methods.
type leakFinder struct {
	aliased map[*types.TypeName]bool // internal types that have a public name
	seen    map[types.Type]bool
	leaks   []string
}

// leaks lists the places where packages show an internal type for which none of them exports an alias.
func leaks(packages []*types.Package) []string {
	f := leakFinder{aliased: map[*types.TypeName]bool{}, seen: map[types.Type]bool{}}
	var exported []types.Object
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				exported = append(exported, object)
				_, isType := object.(*types.TypeName)
				if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isType {
					f.aliased[named.Obj()] = true
				}
			}
		}
	}
	for _, object := range exported {
		f.visit(object.Pkg().Name()+"."+object.Name(), object.Type())
	}
	slices.Sort(f.leaks)
	return slices.Compact(f.leaks)
}

func (f *leakFinder) visit(where string, t types.Type) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		f.visitNamed(where, t)
	case *types.Map:
		f.visit(where, t.Key())
		f.visit(where, t.Elem())
	case interface{ Elem() types.Type }:
		f.visit(where, t.Elem())
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			f.visit(where, v.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() {
				f.visit(where+"."+field.Name(), field.Type())
			} else if field.Embedded() { // users cannot name it, but its fields are promoted
				f.visit(where, dereferenced(field.Type()).Underlying())
			}
		}
	case *types.Interface:
		f.visitMethods(where, t)
	}
}

func dereferenced(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func (f *leakFinder) visitNamed(where string, t *types.Named) {
	for argument := range t.TypeArgs().Types() {
		f.visit(where, argument)
	}
	name := t.Obj()
	switch {
	case name.Pkg() == nil || !strings.HasPrefix(name.Pkg().Path(), module):
	case isInternal(name.Pkg().Path()) && !f.aliased[name]:
		f.leaks = append(f.leaks, fmt.Sprintf("%s shows %s.%s", where, name.Pkg().Name(), name.Name()))
	case !f.seen[t]:
		f.seen[t], where = true, name.Pkg().Name()+"."+name.Name()
		f.visit(where, t.Underlying())
		f.visitMethods(where, types.NewPointer(t))
	}
}

func (f *leakFinder) visitMethods(where string, t types.Type) {
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			f.visit(where+"."+method.Obj().Name(), method.Type())
		}
	}
}

func TestNoInternalTypeIsPublic(t *testing.T) {
	for _, leak := range leaks(publicPackages(t)) {
		t.Errorf("%s; hide the one, or export an alias of the other", leak)
	}
}

type onePackage struct{ *types.Package }

func (p onePackage) Import(string) (*types.Package, error) { return p.Package, nil }

func TestLeaksAreNoticed(t *testing.T) {
	compile := func(name, source string, imported *types.Package) *types.Package {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, name, source, 0)
		if err != nil {
			t.Fatal(err)
		}
		pkg, err := (&types.Config{Importer: onePackage{imported}}).Check(module+name, files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return pkg
	}
	in := compile("internal/in", `package in; type T int; type Shape struct{ Next T }`, nil)
	out := compile("out", `package out; import "in"
		type Shape = in.Shape
		type Model struct { Shape in.Shape; Table map[string][]*in.T; hidden in.T; *base }
		type base struct{ Op in.T }
		func (*base) Plan() in.T { return 0 }
		func Open(func(in.T)) {}
		func open(in.T) {}`, in)
	got := strings.ReplaceAll(strings.Join(leaks([]*types.Package{out}), " "), " shows in.T", "")
	if want := "in.Shape.Next out.Model.Op out.Model.Plan out.Model.Table out.Open"; got != want {
		t.Errorf("found %s, want %s", got, want)
	}
}
