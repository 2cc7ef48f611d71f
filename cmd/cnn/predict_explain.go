package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/explain"
	"github.com/cnn/cnn/internal/atomicfile"
	"github.com/cnn/cnn/nn"
)

// heatMaps writes what predict --explain asks for.
type heatMaps struct {
	model     *nn.Model
	explainer *explain.Explainer
	folder    string
	uses      map[string]int          // of each name, in lower case as some file systems compare them
	inputs    map[int64][]os.FileInfo // by size
}

func newHeatMaps(model *nn.Model, images *data.Listing, folder string) (*heatMaps, error) {
	explainer, err := explain.New(model)
	if err == nil {
		err = os.MkdirAll(folder, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("--explain: %w", err)
	}
	inputs := map[int64][]os.FileInfo{}
	for i := range images.Len() {
		if info, err := os.Stat(images.Name(i)); err == nil {
			inputs[info.Size()] = append(inputs[info.Size()], info)
		}
	}
	return &heatMaps{model, explainer, folder, map[string]int{}, inputs}, nil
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
	for { // A name that an input or a file of the user's has is passed over.
		out := filepath.Join(h.folder, h.name(images.Name(i)))
		if h.isInput(out) {
			continue
		}
		if err := writePNG(out, heat.Over(frame)); !errors.Is(err, atomicfile.ErrForeign) {
			return out, err
		}
	}
}

// isInput is true of an earlier heat map that is itself being classified.
func (h *heatMaps) isInput(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(h.inputs[info.Size()], func(input os.FileInfo) bool { return os.SameFile(info, input) })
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
