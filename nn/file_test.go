package nn

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
)

func zipped(m *Model) []byte {
	var file bytes.Buffer
	must(0, m.Write(&file))
	return file.Bytes()
}

func unzip(file []byte) (*Model, error) { return Read(bytes.NewReader(file), int64(len(file))) }

func entries(file []byte) map[string][]byte {
	content := map[string][]byte{}
	for _, entry := range must(zip.NewReader(bytes.NewReader(file), int64(len(file)))).File {
		content[entry.Name] = must(io.ReadAll(must(entry.Open())))
	}
	return content
}

func rezip(content map[string][]byte, method uint16) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, text := range content {
		must(must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})).Write(text))
	}
	must(0, archive.Close())
	return file.Bytes()
}

// randomLayer keeps any shape valid, whatever it is given.
func randomLayer(random *rand.Rand, depth int) Layer {
	size := func() int { return 1 + random.IntN(4) }
	choices := []func() Layer{
		func() Layer { return Conv(size(), size(), Stride(1+random.IntN(2)), Dilation(size())) },
		func() Layer { return Conv(size(), 3, Pad(size())).WithoutBias() },
		func() Layer { return Depthwise(size()) },
		func() Layer { return BatchNormOp{Epsilon: random.Float32(), FixedStatistics: random.IntN(2) == 0} },
		func() Layer { return MaxPool(size(), PadSame()) },
		func() Layer { return AvgPoolOp{newWindow(3, Padding{Top: 1, Left: 2, Bottom: 1}, nil), true, true} },
		func() Layer { return Dropout(random.Float32()) },
		func() Layer { return Dense(size()) },
		func() Layer { return SqueezeExcite(size(), SiLU(), HardSigmoid()) },
		func() Layer { return Concat(ReLU6(), Conv(size(), size()), Tanh()) },
		func() Layer { return Residual(Conv(size(), 3), BatchNorm()) },
		func() Layer { return Sequential(randomLayer(random, depth+1), randomLayer(random, depth+1)) },
	}
	return choices[random.IntN(len(choices)-depth/3)]()
}

func randomModel(seed uint64) *Model {
	random := rand.New(rand.NewPCG(seed, 0))
	network := Sequential(randomLayer(random, 0), randomLayer(random, 0), randomLayer(random, 0), Dense(Classes))
	return must(Build(network, images(1+random.IntN(12), 1+random.IntN(12), 1+2*random.IntN(2)), pets, Seed(seed)))
}

func TestRandomModelsSurviveSaving(t *testing.T) {
	for seed := range uint64(200) {
		model := randomModel(seed)
		if seed%2 == 0 {
			model.Architecture, model.Temperature, model.Scores = "random", 1.25, &Scores{Split: "val", Accuracy: 0.5}
			model.History = []Run{{Date: time.Unix(1e9, 0).UTC(), Data: "café", Epochs: []Epoch{{Loss: 0.1}}}}
			model.TrainedOn, model.Checkpoint = []data.Hash{math.MaxUint64, seed}, []byte{0, 255}
			model.Fingerprints, model.HeldOut = []data.Fingerprint{{28: 9, 34: 38}}, []data.Hash{5}
			model.Optimiser = map[string][]float32{"momentum": {1, -2}}
			model.Preprocess.Mean, model.Preprocess.Fit = []float32{0.485}, data.Pad
		}
		file := zipped(model)
		for _, copied := range []*Model{must(unzip(file)), must(unzip(rezip(entries(file), zip.Deflate))), must(model.Clone())} {
			if !reflect.DeepEqual(copied, model) || !bytes.Equal(zipped(copied), file) {
				t.Fatalf("seed %d: %v changed", seed, stepNames(model))
			}
		}
		if want := 2 + 5*int(1-seed%2); len(entries(file)) != want {
			t.Fatalf("seed %d: the zip has %d entries, want %d", seed, len(entries(file)), want)
		}
	}
}

func TestEveryCutAndFlipIsCaught(t *testing.T) {
	model := must(Build(Dense(3), images(2, 2, 1), pets))
	model.TrainedOn = []data.Hash{7}
	file := zipped(model)
	for i := range file {
		_, err := unzip(file[:i])
		wantError(t, err, "cut off")

		flipped := slices.Clone(file)
		flipped[i] ^= 0x10
		if got, err := unzip(flipped); err == nil && (got.Version() != model.Version() || !slices.Equal(got.Labels, pets)) {
			t.Fatalf("a flipped bit in byte %d went unnoticed", i)
		}
	}
}

func TestBadManifestsAreRefused(t *testing.T) {
	content := entries(zipped(must(Build(Sequential(Conv(2, 3), ReLU(), Dense(3)), images(4, 4, 1), pets))))
	var compact bytes.Buffer
	must(0, json.Compact(&compact, content[manifestEntry]))
	for _, c := range []struct{ old, new, want string }{
		{`"format":1,"labels":[`, `"format":3,"labels":7,"other":[`, "format 3, and this release reads up to format 2"},
		{`"format":1,`, ``, "states no format"},
		{`"relu",`, `"mish",`, `unknown type "mish"; a newer release`},
		{`"filters":2`, `"filters":2,"transposed":true`, "transposed"},
		{`"height":4`, `"height":4,"gamma":2`, "gamma"},
		{`"filters":2`, `"filters":3`, "has shape [2 1 3 3]"},
		{`"filters":2`, `"filters":4611686018427387904`, "limit"},
		{`"kernel":[3,3]`, `"kernel":[-3,3]`, "above 0"},
		{`"padding":"same"`, `"padding":[9999999,0,0,0]`, "must be from 1"},
		{`"height":4`, `"height":5`, "where [3 40] is needed"},
		{`["conv1"]`, `["dense1"]`, "not the input or an earlier layer"},
		{`"cat",`, ``, "2 classes"},
		{`"layers":[`, `"temperature":-1,"layers":[`, "temperature"},
		{`"layers":[`, `"layers":[null,`, "unknown type"},
		{`"layers":[`, `"layers":[` + strings.Repeat("{},", limit.Layers), "limit of 10000 layers"},
		{`{`, strings.Repeat(" ", 1<<20) + `{`, "unpacks to"},
	} {
		content[manifestEntry] = []byte(strings.Replace(compact.String(), c.old, c.new, 1))
		_, err := unzip(rezip(content, zip.Deflate))
		wantError(t, err, c.want)
	}
	_, err := unzip(rezip(map[string][]byte{"cat/1.jpg": nil}, zip.Store))
	wantError(t, err, "not a cnn model")
}

func TestSaveAndLoad(t *testing.T) {
	model, path := randomModel(1), filepath.Join(t.TempDir(), "model.zip")
	if _, err := Load(path); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("a missing file gave %v", err)
	}
	must(0, model.Save(path))
	version := model.Version()
	model.steps[len(model.steps)-1].params[0].Data[0] = float32(math.NaN())
	wantError(t, model.Save(path), "NaN")
	if must(Load(path)).Version() != version {
		t.Error("a refused save changed the file")
	}
	_, err := Load(filepath.Dir(path))
	wantError(t, err, "not a file")
}

// FuzzRead mutates model.json and not the zip, whose checksums would stop nearly every case.
// What loads must also run and save.
func FuzzRead(f *testing.F) {
	content := entries(must(os.ReadFile("../testdata/format1/model.zip")))
	var compact bytes.Buffer
	must(0, json.Compact(&compact, content[manifestEntry]))
	f.Add(compact.Bytes())
	f.Fuzz(func(t *testing.T, manifest []byte) {
		model, err := unzip(rezip(map[string][]byte{manifestEntry: manifest, weightsEntry: content[weightsEntry]}, zip.Store))
		if err != nil {
			return
		}
		if again, err := unzip(zipped(model)); err != nil || again.Version() != model.Version() {
			t.Fatalf("it loads, but not after saving: %v", err)
		}
		if model.input.Size() < 1<<16 && !slices.ContainsFunc(model.steps, func(s Step) bool { return s.Output.Size() > 1<<16 }) {
			run(must(graph.Of(model)), noise(model.input.Size()))
		}
	})
}
