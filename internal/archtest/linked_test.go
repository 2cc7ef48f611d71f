package archtest

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// linkedByInfer is every module that a program gets by importing infer alone. It is a list of what is
// allowed, so that no library for Kafka, schemas, clouds, metrics or flags can slip in unnamed.
var linkedByInfer = []string{
	"github.com/KimMachineGun/automemlimit", "github.com/pbnjay/memory",
	"github.com/cespare/xxhash", "github.com/klauspost/compress", "github.com/natefinch/atomic",
	"go.yaml.in/yaml", "golang.org/x/image", "golang.org/x/sync", "golang.org/x/sys", "golang.org/x/text", "gonum.org/v1/gonum",

	// Gorgonia's tensors, which the API takes, and what they bring.
	"gorgonia.org/tensor", "gorgonia.org/vecf32", "gorgonia.org/vecf64", "github.com/apache/arrow/go/arrow",
	"github.com/chewxy/hm", "github.com/chewxy/math32", "github.com/gogo/protobuf", "github.com/golang/protobuf",
	"github.com/google/flatbuffers", "github.com/pkg/errors", "github.com/xtgo/set", "go4.org/unsafe/assume-no-moving-gc",
	"golang.org/x/xerrors", "google.golang.org/protobuf",
}

// isForServing reports whether a package is one that only a server or a client of one needs.
func isForServing(name string) bool {
	if folder, ours := strings.CutPrefix(name, module); ours {
		return strings.HasPrefix(folder, "infer/") || under(folder, "internal/kafka", "internal/offsets")
	}
	if first, _, _ := strings.Cut(name, "/"); !strings.Contains(first, ".") {
		return name == "net" || name == "net/http" || name == "crypto/tls"
	}
	return !under(name, linkedByInfer...) || under(name, "google.golang.org/protobuf/types/dynamicpb")
}

func linkedForServing(t *testing.T, folder string) (names []string) {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", module+folder)
	list.Stderr = os.Stderr
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(output)) {
		if isForServing(name) {
			names = append(names, name)
		}
	}
	return names
}

func TestInferAloneLinksNothingForServing(t *testing.T) {
	for _, name := range linkedForServing(t, "infer") {
		t.Errorf("infer links %s; import it only from a package under infer", name)
	}
	noticed := strings.Join(linkedForServing(t, "infer/web"), " ")
	for _, name := range []string{"net/http", "franz-go", "prometheus", "infer/serving"} {
		if !strings.Contains(noticed, name) {
			t.Errorf("%s was not noticed in infer/web", name)
		}
	}
}
