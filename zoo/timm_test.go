package zoo

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/safetensors"
	"github.com/cnn/cnn/nn"
)

func need(t *testing.T, variable, what string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skipf("set %s %s", variable, what)
	}
	return os.Getenv(variable)
}

func repositoryName(entry Entry) string {
	return strings.TrimPrefix(entry.Pretrained.Repository, timmPrefix)
}

func runTimm(t *testing.T, job, folder string, names ...string) {
	t.Helper()
	args := append([]string{"testdata/timm_reference.py", job, folder}, names...)
	python := need(t, "CNN_PYTHON", "to a Python with timm")
	if output, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func readTensors(path string) map[string]safetensors.Tensor {
	file := must(os.ReadFile(path))
	return must(safetensors.Read(bytes.NewReader(file), int64(len(file))))
}

// The zoo's weights are the real ones with CNN_HUB. Without it they are random, and need no network.
func TestOutputsMatchTimm(t *testing.T) {
	entries := slices.DeleteFunc(catalogue(), func(e Entry) bool { return e.member == nil })
	folder, pretrained := t.TempDir(), os.Getenv("CNN_HUB") != ""
	var fromZoo []string
	for i := range entries {
		if !pretrained && slices.Contains([]string{"efficientnetv2_s", "convnext_tiny", "dinov2_small"}, entries[i].Name) { // To save time.
			entries[i].Input.H, entries[i].Input.W = 98, 98
		}
		fromZoo = append(fromZoo, fmt.Sprint(repositoryName(entries[i]), "@", entries[i].Input.H))
	}
	// With the zoo's, these take in every kind of block, stem and head. Odd sizes show how each pads.
	others := []string{
		"resnet10t@65", "seresnext26d_32x4d@64", "tf_efficientnet_lite0@66", "mobilenetv2_050@64", "tf_mobilenetv3_small_minimal_100@65",
		"convnextv2_atto@64", "convnext_atto_ols@65", "deit_tiny_patch16_224@224", "vit_small_patch14_reg4_dinov2@70",
	}
	if pretrained {
		runTimm(t, "pretrained", folder, fromZoo...)
		runTimm(t, "random", folder, others...)
	} else {
		runTimm(t, "random", folder, slices.Concat(fromZoo, others)...)
	}
	for _, entry := range entries {
		t.Run(entry.Name, func(t *testing.T) {
			path, outputs := filepath.Join(folder, repositoryName(entry)), "outputs"
			if entry.Name == "dinov2_small" {
				outputs = "both"
			}
			if pretrained {
				compareOutputs(t, must(Open(t.Context(), prefix+entry.Name)), path, outputs)
			} else {
				compareOutputs(t, openSaved(path, entry), path, outputs)
			}
		})
	}
	for _, other := range others {
		name, _, _ := strings.Cut(other, "@")
		path := filepath.Join(folder, name)
		t.Run(name, func(t *testing.T) { compareOutputs(t, openSaved(path, Entry{}), path, "outputs") })
	}
}

// openSaved opens a folder that timm has written as it does for the hub.
func openSaved(folder string, entry Entry) *nn.Model {
	described := must(describeTimm(bytes.NewReader(must(os.ReadFile(filepath.Join(folder, "config.json")))), entry))
	return must(described.with(readTensors(filepath.Join(folder, "model.safetensors"))))
}

func compareOutputs(t *testing.T, model *nn.Model, path, outputs string) {
	t.Helper()
	recorded := readTensors(path + ".outputs")
	if got, want := len(model.Labels), recorded[outputs].Dims[1]; got != want {
		t.Fatalf("%d outputs, want %d", got, want)
	}
	for _, batch := range []int{1, 2} {
		plan := must(device.CPU.NewInference(must(graph.Of(model)), backend.Options{Batch: batch}))
		got := backendtest.Run(plan, recorded["input"].Data[:batch*model.Input().Size()])
		var worst, largest float64
		for i, want := range recorded[outputs].Data[:batch*len(model.Labels)] {
			worst, largest = max(worst, math.Abs(float64(got[i]-want))), max(largest, math.Abs(float64(want)))
		}
		t.Logf("batch %d: outputs up to %.3g differ by at most %.2g", batch, largest, worst)
		if !(worst <= 1e-3*min(largest, 1)) {
			t.Fail()
		}
	}
}

// After a change to a table, this writes the digests anew:
//
//	python testdata/timm_reference.py shapes testdata $(cnn zoo --timm)
func TestEveryRowHasTimmsWeights(t *testing.T) {
	if testing.Short() {
		t.Skip("it lays out every network")
	}
	digests := string(must(os.ReadFile("testdata/timm_shapes.txt")))
	timmsName := strings.NewReplacer("tokens.", "", ".scale.", ".")
	for name, row := range members() {
		if name == "vgg16" { // timm has its dense layers as convolutions.
			continue
		}
		var lines []string
		for weight, dims := range must(nn.Measure(classifying(row), photos, 10)).Weights {
			dims = slices.DeleteFunc(dims, func(n int) bool { return n == 1 })
			lines = append(lines, timmsName.Replace(weight)+" "+strings.Trim(fmt.Sprint(dims), "[]"))
		}
		slices.Sort(lines)
		if sum := sha256.Sum256([]byte(strings.Join(lines, "\n"))); !strings.Contains(digests, fmt.Sprintf("%s %x", name, sum[:6])) {
			t.Errorf("the names or shapes of %s's weights are not timm's", name)
		}
	}
}

var (
	agreeImages = flag.Int("images", 1000, "how many of Caltech101's files to compare the top class on")
	agreeModels = flag.String("models", "resnet18,resnet50,mobilenetv4_small,efficientnetv2_s,convnext_tiny", "the models to compare it for: names in the zoo, or timm/NAME")
)

func TestTopClassAgreesWithTimmOnCaltech(t *testing.T) {
	need(t, "CNN_HUB", "to let tests download pretrained weights")
	all := must(data.List(t.Context(), filepath.Join(need(t, "CNN_DATASETS", "to the folder of data sets"), "101_ObjectCategories")))
	files := make([]string, *agreeImages)
	for i := range files {
		files[i] = all.Name(i * all.Len() / len(files))
	}
	folder := t.TempDir()
	must(0, os.WriteFile(filepath.Join(folder, "files.txt"), []byte(strings.Join(files, "\n")), 0o600))
	for name := range strings.SplitSeq(*agreeModels, ",") {
		t.Run(name, func(t *testing.T) {
			opened, repository := name, strings.TrimPrefix(name, timmPrefix)
			if entry, inZoo := find(name); inZoo {
				opened, repository = prefix+name, repositoryName(entry)
			}
			runTimm(t, "classify", folder, repository)
			var want []int
			must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, repository+".json"))), &want))
			model, agreed := must(Open(t.Context(), opened)), 0
			for i, result := range must(infer.New(model)).PredictFiles(t.Context(), files) {
				if must(result, result.Err).Label == model.Labels[want[i]] {
					agreed++
				}
			}
			t.Logf("%d of %d agree", agreed, len(files))
			if agreed < len(files)*99/100 {
				t.Fail()
			}
		})
	}
}
