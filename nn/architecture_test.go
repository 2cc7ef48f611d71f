package nn

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/limit"
)

func TestYAMLMatchesGo(t *testing.T) {
	tall := Conv(8, 1, Pad(0))
	tall.Kernel, tall.Padding, tall.Init = Pair{3, 1}, Padding{Top: 1, Bottom: 1}, He
	repeated := Residual(Conv(16, 3).WithoutBias(), BatchNorm())
	want := must(Build(Sequential(
		Named("stem", Conv(16, 5)), BatchNorm(), ReLU(), MaxPool(2),
		Named("stage", Sequential(repeated, repeated)),
		Concat(Conv(8, 1), Sequential(tall, HardSwish())),
		Depthwise(3, Stride(2)), SqueezeExcite(4, ReLU(), Sigmoid()),
		Add(Identity(), AvgPool(3, Stride(1), PadSame())), Gate(Sigmoid()),
		GlobalAvgPool(), Dropout(0.2), Dense(Classes),
	), images(24, 32, 3), pets))

	text := string(must(os.ReadFile("testdata/net.yaml")))
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "---\n" + text + "---\n"} {
		architecture := must(ParseArchitecture([]byte(saved)))
		if got := must(Build(architecture, want.Preprocess, pets)); !reflect.DeepEqual(got, want) || architecture.Input != want.input {
			t.Errorf("got %v for %v, want %v", got.Nodes(), architecture.Input, want.Nodes())
		}
	}
	if name := must(LoadArchitecture("testdata/net.yaml")).Name; name != "net" {
		t.Errorf("its name is %q", name)
	}
}

var badYAML = map[string]string{
	"":                                      "it is empty",
	"- relu":                                `line 1: the file must hold "key: value"`,
	"name: x":                               `no "layers:"`,
	"layer: []":                             `no setting "layer"; it has name, size, channels, layers`,
	"layers: []\n---\nlayers: []":           "one YAML document",
	"layers: []\nlayers: []":                "already defined",
	"size: big\nlayers: []":                 `line 1: size "big"`,
	"channels: 2\nlayers: []":               "1 for grey",
	"layers: relu":                          "a list of layers",
	"layers:\n- relu\n- mish":               `line 3: there is no layer "mish"; there are add, attention, avgpool`,
	"layers: [softmax]":                     "leave softmax out",
	"layers: [conv]":                        `conv needs its number of filters, as in "conv: 32"`,
	"layers: [dense: -1]":                   `dense needs its number of units`,
	"layers: [relu: 3]":                     "relu has no settings",
	"layers: [conv: [1, 2, 3]]":             "conv takes only [filters, kernel]",
	"layers: [conv: 1.5]":                   "conv's filters: 1.5 is not a whole number",
	"layers: [dropout: classes]":            "classes is not a number",
	"layers: [conv: {filter: 3}]":           `no setting "filter"; it has filters, kernel, stride`,
	"layers: [conv: {filters: 3, bias: }]":  "bias: it has no value",
	"layers: [conv: {filters: 3, init: x}]": "no initialisation",
	"layers: [depthwise: {filters: 3}]":     `no setting "filters"`,
	"layers: [maxpool: {padding: full}]":    "not same, valid",
	"layers: [maxpool: {stride: 0}]":        "0 is not a whole number above 0",
	"layers:\n- conv: 3\n  stride: 2":       `line 3: "stride" stands beside "conv"`,
	"layers: [{name: a}]":                   "names no layer",
	"layers: [{relu: , repeat: 0}]":         "repeat is",
	"layers: &a [block: *a]":                "contains itself",

	"layers: [{block: [{block: [], repeat: 9999}], repeat: 9999}]": "limit of 10000 layers",
}

func TestYAMLFaultsAreExplained(t *testing.T) {
	for text, want := range badYAML {
		architecture, err := ParseArchitecture([]byte(text))
		if err == nil {
			_, err = Build(architecture, images(8, 8, 3), pets)
		}
		wantError(t, err, want)
	}
}

func FuzzParseArchitecture(f *testing.F) {
	f.Add(must(os.ReadFile("testdata/net.yaml")))
	for text := range badYAML {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		architecture, err := ParseArchitecture(text)
		if err != nil {
			return
		}
		// Starting near the limit on parameters keeps each case small.
		b := &builder{drawing: true, weights: weights{source: drawn(0), total: limit.Parameters - 1<<16}}
		if model, err := build(architecture, images(8, 8, 3), pets, b); err == nil {
			if _, err := unzip(zipped(model)); err != nil {
				t.Fatal(err)
			}
		}
	})
}
