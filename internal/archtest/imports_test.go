package archtest

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	root   = "../.."
	module = "github.com/cnn/cnn/"
)

// layers places every folder. A package may import those in its own row and in later ones. A folder
// stands for those under it too, unless they are listed themselves.
var layers = [][]string{
	{"cmd", "bench", "internal/archtest"},
	{"train"},
	{"infer", "internal/servetest"},
	{"zoo"},
	{"nn"},
	{"data"},
	{"internal/dataset", "internal/nearcopy", "internal/video", "internal/datatest"},
	{"internal/imaging"},
	{"internal/novelty"},
	{"internal/head"},
	{"internal/backend/device"},
	{"internal/backend/cpu", "internal/backend/cuda"},
	{"internal/backend"},
	{"internal/graph"},
	{"internal/kernel"},
	{
		"internal/atomicfile", "internal/bom", "internal/classname", "internal/dense", "internal/expect", "internal/kafka",
		"internal/limit", "internal/littleendian", "internal/mpi", "internal/offsets", "internal/quote", "internal/safetensors",
		"internal/half", "internal/setting", "internal/sheet", "internal/splitmix",
	},
}

// bans are the imports that run the right way and are wrong all the same.
var bans = []struct {
	from, to []string
	reason   string
}{
	{[]string{"data", "internal/dataset", "internal/imaging", "internal/nearcopy"}, []string{"internal/backend", "internal/graph"}, "images know no network"},
	{[]string{"internal/graph"}, []string{"internal/kernel"}, "the graph knows no device"},
}

// Only the chooser may name a back end, in tests too.
var backEnds, chooser = []string{"internal/backend/cpu", "internal/backend/cuda"}, "internal/backend/device"

func under(folder string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(folder+"/", parent+"/") })
}

// layerOf gives a folder's row of layers, or -1.
func layerOf(folder string) int {
	for ; folder != "."; folder = path.Dir(folder) {
		if row := slices.IndexFunc(layers, func(row []string) bool { return slices.Contains(row, folder) }); row >= 0 {
			return row
		}
	}
	return -1
}

// objection says why a file may not import a folder, or is empty. A test may use what is above it.
func objection(file, to string) string {
	from := path.Dir(file)
	for _, backEnd := range backEnds {
		if under(to, backEnd) && !under(from, backEnd, chooser) {
			return "only " + chooser + " names a back end"
		}
	}
	if strings.HasSuffix(file, "_test.go") {
		return ""
	}
	for _, ban := range bans {
		if under(from, ban.from...) && under(to, ban.to...) {
			return ban.reason
		}
	}
	if layerOf(to) < layerOf(from) {
		return "imports run down the list of layers"
	}
	return ""
}

// moduleImports gives the folders of this module that each Go file imports, whatever its build tags.
func moduleImports(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go":
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		imports[name] = nil
		for _, spec := range file.Imports {
			if folder, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				imports[name] = append(imports[name], folder)
			}
		}
		return nil
	})
	if err != nil || len(imports["cmd/cnn/train.go"]) == 0 {
		t.Fatalf("the module's imports were not found: %v", err)
	}
	return imports
}

func TestImportsRunOneWay(t *testing.T) {
	for file, imported := range moduleImports(t) {
		if layerOf(path.Dir(file)) < 0 {
			t.Errorf("%s is in no layer; add its folder to the list in imports_test.go, and to docs/code.md", file)
		}
		for _, folder := range imported {
			if reason := objection(file, folder); reason != "" && layerOf(folder) >= 0 {
				t.Errorf("%s imports %s, but %s", file, folder, reason)
			}
		}
	}
}

func TestWrongImportsAreNoticed(t *testing.T) {
	for _, wrong := range [][2]string{
		{"nn/a.go", "train"},
		{"internal/backend/a.go", "internal/backend/device"},
		{"internal/imaging/jpeg/a.go", "data"},
		{"data/a.go", "internal/graph"},
		{"internal/graph/a.go", "internal/kernel/dispatch"},
		{"train/a_test.go", "internal/backend/cpu"},
		{"internal/backend/cuda/a.go", "internal/backend/cpu"},
		{"cmd/cnn/a.go", "internal/backend/cuda/driver"},
	} {
		if objection(wrong[0], wrong[1]) == "" {
			t.Errorf("%s may import %s", wrong[0], wrong[1])
		}
	}
	if layerOf("internal/new") >= 0 || layerOf("database") >= 0 {
		t.Error("a folder that is not listed has a layer")
	}
}
