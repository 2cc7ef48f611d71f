package zoo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/safetensors"
	"github.com/cnn/cnn/nn"
)

// timmName is ARCHITECTURE.TAG. It becomes part of a path and of an address, so it holds nothing that could lead out of either.
var timmName = regexp.MustCompile(`^\w{1,64}\.\w[\w-]{0,95}$`)

// openTimm opens timm/NAME as its config.json describes it.
func openTimm(ctx context.Context, name string, progress func(done, total int64)) (*nn.Model, error) {
	short := strings.TrimPrefix(name, timmPrefix)
	architecture, _, _ := strings.Cut(short, ".")
	if _, err := findMember(architecture); err != nil {
		return nil, err
	}
	if !timmName.MatchString(short) {
		return nil, errors.New("the name must end in the tag of its weights, as on huggingface.co/timm, such as timm/resnet50.a1_in1k")
	}
	source := &Pretrained{Repository: name}
	for _, entry := range catalogue() {
		if entry.Pretrained != nil && entry.Pretrained.Repository == name {
			source = entry.Pretrained
		}
	}
	return openRepository(ctx, Entry{Pretrained: source}, progress)
}

// openRepository makes a model from the two files of a timm repository. What the entry says of the
// network overrides config.json.
func openRepository(ctx context.Context, entry Entry, progress func(done, total int64)) (*nn.Model, error) {
	hub, err := hubFromEnvironment()
	if err != nil {
		return nil, err
	}
	source := entry.Pretrained
	configFile := hubFile{source.Repository, source.revision, "config.json", source.configSum, limit.ArchitectureBytes}
	weightsFile := hubFile{source.Repository, source.revision, "model.safetensors", source.weightsSum, source.Bytes}
	if source.revision == "" {
		if configFile.revision, err = hub.latest(ctx, configFile); err != nil {
			return nil, err
		}
		weightsFile.revision, weightsFile.mostBytes = configFile.revision, limit.HubWeightsBytes
	}
	var described timmModel
	err = hub.read(ctx, configFile, nil, func(r io.Reader, _ int64) (err error) {
		described, err = describeTimm(r, entry)
		return err
	})
	if err != nil {
		return nil, err
	}
	var model *nn.Model
	err = hub.read(ctx, weightsFile, progress, func(r io.Reader, size int64) error {
		tensors, err := safetensors.Read(r, size)
		if err == nil { // Built here, it is ready when the checksum is.
			model, err = described.with(tensors)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	model.History = []nn.Run{{From: "huggingface.co/" + source.Repository, Data: source.Data}}
	if source.Accuracy > 0 {
		model.Scores = &nn.Scores{Split: "ImageNet's validation set, as timm reports it", Accuracy: source.Accuracy}
	}
	return model, nil
}

// timmModel is all of a model but its weights.
type timmModel struct {
	config  timmConfig
	name    string
	network nn.Layer
	pre     data.Preprocess
	outline nn.Outline
}

func describeTimm(configFile io.Reader, entry Entry) (t timmModel, err error) {
	if t.config, err = readTimmConfig(configFile); err != nil {
		return t, err
	}
	if t.pre, err = t.config.preprocess(); err != nil {
		return t, err
	}
	if entry.member == nil {
		entry.Name, entry.Input = t.config.Architecture, nn.Shape{H: t.pre.Height, W: t.pre.Width, C: t.pre.Channels}
		if entry.member, err = findMember(entry.Name); err != nil {
			return t, err
		}
	}
	t.name, t.pre.Height, t.pre.Width = entry.Name, entry.Input.H, entry.Input.W
	if t.network = entry.member.features(); t.config.Classes > 0 {
		t.network = nn.Sequential(t.network, nn.Named(entry.member.classifier(), nn.Dense(t.config.Classes)))
	}
	t.outline, err = nn.Measure(t.network, entry.Input, t.config.Classes)
	return t, err
}

func (t timmModel) with(tensors map[string]safetensors.Tensor) (*nn.Model, error) {
	weights := make(map[string]*tensor.Dense, len(tensors))
	for name, given := range tensors {
		name = weightName(name)
		if dims := t.outline.Weights[name]; sameLayout(given.Dims, dims) {
			given.Dims = dims
		}
		weights[name] = dense.Wrap(given.Dims, given.Data)
	}
	labels := t.config.labels()
	model, err := nn.Build(t.network, t.pre, labels, nn.WithWeights(weights))
	if err != nil {
		return nil, fmt.Errorf("it does not fit %s: %w; %s", t.name, err, throughONNX)
	}
	model.Architecture, model.Unlabelled, model.Headless = t.name, labels == nil, t.config.Classes == 0
	return model, nil
}

// weightName is timm's own, but for the few tensors that timm keeps in a block, outside any layer.
func weightName(name string) string {
	if slices.Contains([]string{"cls_token", "reg_token", "pos_embed"}, name) {
		return "tokens." + name
	}
	if block, found := strings.CutSuffix(name, ".gamma"); found && strings.HasPrefix(name, "stages.") {
		return block + ".scale.gamma"
	}
	return name
}

// sameLayout reports whether one shape is a linear layer's and the other that of the convolution
// which computes the same, such as [out, in] and [out, in, 1, 1]. They hold the same values in the same order.
func sameLayout(a, b []int) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return len(a) == 2 && len(b) == 4 && a[0] == b[0] && a[1] == b[1]*b[2]*b[3]
}
