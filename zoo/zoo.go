// Package zoo has named architectures and pretrained models, and opens any model by its name.
//
// Weights trained on ImageNet are timm's. They come from huggingface.co on first use, are checked
// against pinned checksums, and stay in the same cache that Python's huggingface_hub uses.
// HF_ENDPOINT, HF_TOKEN, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE mean what they mean there.
package zoo

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
)

const prefix = "zoo/"

// embedded holds lenet5.zip, and ImageNet's class names: WordNet's first lemma for each, made distinct.
//
//go:embed embedded
var embedded embed.FS

// An Option changes how [Open] works.
type Option func(*config)

type config struct {
	progress func(done, total int64)
	onnx     []onnx.Option
}

// Progress has report called with the bytes so far while weights download.
func Progress(report func(done, total int64)) Option {
	return func(c *config) { c.progress = report }
}

// ONNX supplies what an .onnx file does not state, such as its preprocessing. Other models state everything.
func ONNX(options ...onnx.Option) Option {
	return func(c *config) { c.onnx = append(c.onnx, options...) }
}

// Open gives the model that a name stands for: zoo/NAME, an .onnx file, or a model zip.
func Open(ctx context.Context, name string, options ...Option) (*nn.Model, error) {
	var c config
	for _, option := range options {
		option(&c)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	short, inZoo := strings.CutPrefix(filepath.ToSlash(name), prefix)
	entry, known := find(short)
	_, statErr := os.Stat(name)
	missing := errors.Is(statErr, fs.ErrNotExist)
	switch {
	case inZoo && known && entry.Pretrained == nil:
		return nil, setting.Errorf("%s has no pretrained weights; train it with %s %s, or use one of %s", name, setting.Name("arch"), entry.Name, names(true))
	case inZoo && known && entry.Pretrained.Repository == "":
		model, _, err := builtInLenet5()
		return model, err
	case inZoo && known:
		model, err := openTimm(ctx, entry, c.progress)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return model, nil
	case inZoo && missing:
		return nil, fmt.Errorf("there is no model %s; the zoo has %s", name, names(true))
	case known && missing && entry.Pretrained != nil:
		return nil, fmt.Errorf("model %s: %w; the zoo's model is called %s", name, fs.ErrNotExist, prefix+entry.Name)
	case strings.EqualFold(filepath.Ext(name), ".onnx"):
		return onnx.Import(name, c.onnx...)
	}
	return nn.Load(name)
}

// Architecture gives the architecture that a name stands for: one of [List], or a YAML file. Its
// last layer has [nn.Classes] outputs, so it fits any labels.
func Architecture(name string) (nn.Architecture, error) {
	if entry, known := find(strings.TrimPrefix(name, prefix)); known {
		return entry.Architecture, nil
	}
	architecture, err := nn.LoadArchitecture(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no architecture or file %s; give a YAML file or one of %s", name, names(false))
	}
	return architecture, err
}

func builtInLenet5() (model *nn.Model, size int64, err error) {
	file, err := embedded.ReadFile("embedded/lenet5.zip")
	if err != nil {
		return nil, 0, err
	}
	model, err = nn.Read(bytes.NewReader(file), int64(len(file)))
	return model, int64(len(file)), err
}
