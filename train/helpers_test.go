package train

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError looks for texts in the error as the command prints it.
func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", texts)
	}
	if strings.Contains(err.Error(), " --") {
		t.Errorf("a Go caller reads of a flag: %v", err)
	}
	for _, text := range texts {
		if !strings.Contains(setting.WithFlags(err), text) {
			t.Errorf("the error lacks %q: %v", text, err)
		}
	}
}

func wantAccuracy(t *testing.T, model *nn.Model, least float64) {
	t.Helper()
	if model.Scores.Accuracy < least {
		t.Errorf("accuracy %.3f on %d images, want at least %g", model.Scores.Accuracy, model.Scores.Images, least)
	}
}

// A painter draws what marks a class on a square picture.
type painter func(picture *image.RGBA, class string, random *rand.Rand)

// drawn makes count pictures of each class, on dark, blotchy and colourful grounds that all differ.
func drawn(paint painter, width, count int, seed uint64, classes ...string) *data.Set {
	const height = 16
	random := rand.New(rand.NewPCG(seed, 0))
	level := func() uint8 { return uint8(random.IntN(90)) }
	var examples []data.Example
	for _, class := range classes {
		for i := range count {
			picture := image.NewRGBA(image.Rect(0, 0, width, height))
			for y := 0; y < height; y += 4 {
				for x := 0; x < width; x += 4 {
					fill(picture, x, y, 4, 4, color.RGBA{level(), level(), level(), 255})
				}
			}
			paint(picture, class, random)
			examples = append(examples, data.Example{Name: fmt.Sprint(class, "/", i), Class: class, Image: picture})
		}
	}
	return must(data.New(examples))
}

func fill(picture *image.RGBA, x, y, width, height int, colour color.Color) {
	draw.Draw(picture, image.Rect(x, y, x+width, y+height), image.NewUniform(colour), image.Point{}, draw.Src)
}

var colours = map[string]color.RGBA{
	"red": {255, 0, 0, 255}, "green": {0, 255, 0, 255}, "blue": {0, 0, 255, 255}, "yellow": {255, 255, 0, 255},
}

// patches makes 16x16 pictures, each with a patch of its class's colour somewhere.
func patches(count int, seed uint64, classes ...string) *data.Set {
	return drawn(func(picture *image.RGBA, class string, random *rand.Rand) {
		fill(picture, random.IntN(10), random.IntN(10), 6, 6, colours[class])
	}, 16, count, seed, classes...)
}

// tinyNet has every kind of state that a run must carry: weights, statistics and dropout masks.
func tinyNet() nn.Layer {
	return nn.Sequential(
		nn.Conv(8, 3, nn.Stride(2)), nn.BatchNorm(), nn.ReLU(), nn.Conv(16, 3, nn.Stride(2)), nn.BatchNorm(), nn.ReLU(),
		nn.GlobalAvgPool(), nn.Dropout(0.1), nn.Dense(nn.Classes),
	)
}

// quickly gives options for a short run of tinyNet, followed by more.
func quickly(more ...Option) []Option {
	return append([]Option{Size(16, 16), Epochs(6), LearningRate(0.02)}, more...)
}

func weightsOf(model *nn.Model, name string) []float32 { return model.Weights()[name].Float32s() }
