package zoo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/limit"
)

const imageNetClasses = 1000

// timmConfig is a repository's config.json.
type timmConfig struct {
	Architecture string         `json:"architecture"`
	Classes      int            `json:"num_classes"` // zero for a backbone with no head
	Labels       []string       `json:"label_names"`
	Arguments    map[string]any `json:"model_args"`
	Input        struct {
		Size          [3]int      `json:"input_size"` // channels, height, width
		Interpolation data.Filter `json:"interpolation"`
		CropFraction  float64     `json:"crop_pct"`
		CropMode      string      `json:"crop_mode"`
		Mean          []float32   `json:"mean"`
		Std           []float32   `json:"std"`
	} `json:"pretrained_cfg"`
}

func readTimmConfig(r io.Reader) (c timmConfig, err error) {
	if err := json.NewDecoder(r).Decode(&c); err != nil {
		return c, err
	}
	if c.Classes < 0 || c.Classes > limit.Labels || c.Labels != nil && len(c.Labels) != c.Classes {
		return c, fmt.Errorf("it has %d classes and %d names for them", c.Classes, len(c.Labels))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Arguments)) {
		// These repeat the rest of the file, or else show as weights that do not fit.
		usualPool := name == "global_pool" && (c.Arguments[name] == "avg" || c.Arguments[name] == "token")
		if !usualPool && !slices.Contains([]string{"in_chans", "num_classes", "img_size"}, name) {
			return c, fmt.Errorf("%.80q in its model_args changes the architecture; %s", name, throughONNX)
		}
	}
	return c, nil
}

// preprocess is what timm's resolve_data_config and create_transform make of the file.
func (c timmConfig) preprocess() (data.Preprocess, error) {
	in := c.Input
	pre := data.Preprocess{
		Channels: in.Size[0], Height: in.Size[1], Width: in.Size[2],
		Filter: cmp.Or(in.Interpolation, data.Bicubic), Mean: in.Mean, Std: in.Std,
	}
	switch mode, fraction := cmp.Or(in.CropMode, "center"), cmp.Or(in.CropFraction, 0.875); {
	case mode == "center":
		pre.Fit, pre.CropFraction = data.Crop, fraction
	case mode == "squash" && fraction == 1:
		pre.Fit = data.Squash
	default:
		return pre, fmt.Errorf("its crop_mode %.20q with a crop_pct of %g is not supported; %s", mode, fraction, throughONNX)
	}
	return pre, pre.Validate()
}

// labels is nil where the names are not known. Like timm, it takes 1,000 unnamed classes for ImageNet's.
func (c timmConfig) labels() []string {
	if c.Labels != nil || c.Classes != imageNetClasses {
		return c.Labels
	}
	return strings.FieldsFunc(imageNetLabels, func(r rune) bool { return r == '\n' || r == '\r' })
}
