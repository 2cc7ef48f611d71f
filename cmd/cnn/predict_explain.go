package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/explain"
	"github.com/cnn/cnn/nn"
)

// heatMaps writes what predict --explain asks for.
type heatMaps struct {
	model     *nn.Model
	explainer *explain.Explainer
	folder    string
	uses      map[string]int // of each name, in lower case as some file systems compare them
}

func newHeatMaps(model *nn.Model, folder string) (*heatMaps, error) {
	explainer, err := explain.New(model)
	if err == nil {
		err = os.MkdirAll(folder, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("--explain: %w", err)
	}
	return &heatMaps{model, explainer, folder, map[string]int{}}, nil
}

// write draws image i with its heat map for a class, and gives the new file's path.
func (h *heatMaps) write(images *data.Listing, i int, label string) (string, error) {
	const side = 448
	file, err := images.Read(i)
	if err != nil {
		return "", err
	}
	heat, err := h.explainer.Heat(file, slices.Index(h.model.Labels, label))
	if err != nil {
		return "", err
	}
	frame, err := explain.Frame(file, h.model.Preprocess, side)
	if err != nil {
		return "", err
	}
	out := filepath.Join(h.folder, h.name(images.Name(i)))
	return out, writePNG(out, heat.Over(frame))
}

// name is cat.jpg.heat.png for cat.jpg, and cat.jpg.heat-2.png for the next of that name.
func (h *heatMaps) name(path string) string {
	const longest = 160 // leaves room for the ending, and for the name of the draft
	name := filepath.Base(path)
	name = strings.ToValidUTF8(name[:min(len(name), longest)], "")
	key := strings.ToLower(name)
	h.uses[key]++
	return name + ".heat" + when(h.uses[key] > 1, "-%d", h.uses[key]) + ".png"
}
