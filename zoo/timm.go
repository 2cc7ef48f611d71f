package zoo

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/safetensors"
	"github.com/cnn/cnn/nn"
)

// openTimm makes a model from the two files of a timm repository.
func openTimm(ctx context.Context, entry Entry, progress func(done, total int64)) (*nn.Model, error) {
	hub, err := hubFromEnvironment()
	if err != nil {
		return nil, err
	}
	source := entry.Pretrained
	var pre data.Preprocess
	configFile := hubFile{source.Repository, source.revision, "config.json", source.configSum, limit.ArchitectureBytes}
	err = hub.read(ctx, configFile, nil, func(r io.Reader, _ int64) (err error) {
		pre, err = timmPreprocess(r)
		return err
	})
	if err != nil {
		return nil, err
	}
	var model *nn.Model
	weightsFile := hubFile{source.Repository, source.revision, "model.safetensors", source.weightsSum, source.Bytes}
	err = hub.read(ctx, weightsFile, progress, func(r io.Reader, size int64) error {
		tensors, err := safetensors.Read(r, size)
		if err == nil { // Built here, it is ready when the checksum is.
			model, err = fromTimm(entry.Architecture, pre, tensors)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	model.History = []nn.Run{{From: "huggingface.co/" + source.Repository, Data: source.Data}}
	model.Scores = &nn.Scores{Split: "ImageNet's validation set, as timm reports it", Accuracy: source.Accuracy}
	return model, nil
}

func fromTimm(architecture nn.Architecture, pre data.Preprocess, tensors map[string]safetensors.Tensor) (*nn.Model, error) {
	weights := make(map[string]*tensor.Dense, len(tensors))
	for name, t := range tensors {
		// timm writes VGG's dense layers as convolutions over the whole map: the same values in the same order.
		if strings.HasPrefix(name, "pre_logits.") && len(t.Dims) == 4 {
			t.Dims = []int{t.Dims[0], len(t.Data) / t.Dims[0]}
		}
		weights[name] = dense.Wrap(t.Dims, t.Data)
	}
	labels, err := embedded.ReadFile("embedded/imagenet.txt")
	if err != nil {
		return nil, err
	}
	lines := strings.FieldsFunc(string(labels), func(r rune) bool { return r == '\n' || r == '\r' })
	model, err := nn.Build(architecture, pre, lines, nn.WithWeights(weights))
	if err != nil {
		return nil, err
	}
	model.Architecture = architecture.Name
	return model, nil
}

// timmPreprocess reads config.json as timm's resolve_data_config does.
func timmPreprocess(r io.Reader) (data.Preprocess, error) {
	var file struct {
		Config struct {
			Size          [3]int      `json:"input_size"` // channels, height, width
			Interpolation data.Filter `json:"interpolation"`
			CropFraction  float64     `json:"crop_pct"`
			CropMode      string      `json:"crop_mode"`
			Mean          []float32   `json:"mean"`
			Std           []float32   `json:"std"`
		} `json:"pretrained_cfg"`
	}
	if err := json.NewDecoder(r).Decode(&file); err != nil {
		return data.Preprocess{}, err
	}
	c := file.Config
	if c.CropMode != "center" {
		return data.Preprocess{}, fmt.Errorf("its crop_mode is %q; only center is known", c.CropMode)
	}
	pre := data.Preprocess{
		Channels: c.Size[0], Height: c.Size[1], Width: c.Size[2],
		Fit: data.Crop, CropFraction: c.CropFraction, Filter: c.Interpolation, Mean: c.Mean, Std: c.Std,
	}
	return pre, pre.Validate()
}
