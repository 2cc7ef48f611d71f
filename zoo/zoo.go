// Package zoo has named architectures and pretrained models, and opens any model by its name.
//
// Weights trained on ImageNet are timm's. They come from huggingface.co on first use, are checked
// against their checksums, and stay in the same cache that Python's huggingface_hub uses.
// HF_ENDPOINT, HF_TOKEN, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE mean what they mean there.
package zoo

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
)

const prefix, timmPrefix = "zoo/", "timm/"

//go:embed embedded/lenet5.zip
var lenet5Zip []byte

// imageNetLabels has a line for each class: its first lemma in WordNet, made distinct.
//
//go:embed embedded/imagenet.txt
var imageNetLabels string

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

// Open gives the model that a name stands for: zoo/NAME, timm/NAME, an .onnx file, or a model zip.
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
	naming := func(model *nn.Model, err error) (*nn.Model, error) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return model, nil
	}
	switch {
	case inZoo && known && entry.Pretrained == nil:
		return nil, setting.Errorf("%s has no pretrained weights; train it with %s %s, or use one of %s", name, setting.Name("arch"), entry.Name, names(true))
	case inZoo && known && entry.Pretrained.Repository == "":
		return builtInLenet5()
	case inZoo && known:
		return naming(openRepository(ctx, entry, c.progress))
	case inTimm(name):
		return naming(openTimm(ctx, filepath.ToSlash(name), c.progress))
	case inZoo && missing:
		return nil, fmt.Errorf("there is no model %s; the zoo has %s", name, names(true))
	case known && missing && entry.Pretrained != nil:
		return nil, fmt.Errorf("model %s: %w; the zoo's model is called %s", name, fs.ErrNotExist, prefix+entry.Name)
	case strings.EqualFold(filepath.Ext(name), ".onnx"):
		return onnx.Import(name, c.onnx...)
	}
	return nn.Load(name)
}

// inTimm tells timm/NAME from the path of a model in a folder called timm.
func inTimm(name string) bool {
	info, err := os.Stat(name)
	isFile := err == nil && !info.IsDir() || slices.Contains([]string{".zip", ".onnx", ".ckpt"}, strings.ToLower(filepath.Ext(name)))
	return strings.HasPrefix(filepath.ToSlash(name), timmPrefix) && !isFile
}

// Named reports whether a name has the form zoo/NAME or timm/NAME.
func Named(name string) bool {
	return strings.HasPrefix(filepath.ToSlash(name), prefix) || strings.HasPrefix(filepath.ToSlash(name), timmPrefix)
}

// Architecture gives the architecture that a name stands for: one of [List] or [TimmArchitectures], or a YAML file. Its
// last layer has [nn.Classes] outputs, so it fits any labels.
func Architecture(name string) (nn.Architecture, error) {
	if entry, known := find(strings.TrimPrefix(name, prefix)); known {
		return entry.Architecture, nil
	}
	architecture, err := nn.LoadArchitecture(name)
	if errors.Is(err, fs.ErrNotExist) {
		if m, known := members()[name]; known {
			return nn.Architecture{Name: name, Input: photos, Network: classifying(m)}, nil
		}
		err = fmt.Errorf("there is no architecture or file %s; give a YAML file or one of %s, or of those in cnn zoo --timm", name, names(false))
	}
	return architecture, err
}

func builtInLenet5() (*nn.Model, error) {
	return nn.Read(bytes.NewReader(lenet5Zip), int64(len(lenet5Zip)))
}
