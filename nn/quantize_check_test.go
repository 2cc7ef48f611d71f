package nn

import (
	"image"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
)

// plates are dim and unlabelled, and the first few have a bright spot.
func plates(count, flawed int) *data.Set {
	pictures := make([]image.Image, count)
	for i := range pictures {
		plate := image.NewGray(image.Rect(0, 0, 4, 4))
		for k := range plate.Pix {
			plate.Pix[k] = uint8(10 + (i+k)%10)
		}
		if i < flawed {
			plate.Pix[i%len(plate.Pix)] = 250
		}
		pictures[i] = plate
	}
	return must(data.FromImages(pictures, slices.Repeat([]string{"unlabelled"}, count)))
}

// spotFinder answers "flawed" if the brightest pixel is over half.
func spotFinder() *Model {
	model := must(Build(Sequential(MaxPool(4), Flatten(), Dense(2)), data.Preprocess{Height: 4, Width: 4, Channels: 1}, []string{"good", "flawed"}))
	head := model.steps[len(model.steps)-1]
	copy(head.params[0].Data, []float32{0, 20})
	copy(head.params[1].Data, []float32{0, -10})
	return model
}

func TestQuantizeKeepsARareClass(t *testing.T) {
	model, agreement, err := QuantizeAndCompare(t.Context(), spotFinder(), plates(2000, 2))
	if want := (Agreement{Images: 2000, Same: 2000, Classes: 2}); err != nil || agreement != want {
		t.Fatalf("got %+v and %v, want %+v", agreement, err, want)
	}
	if got := model.ranges[model.steps[len(model.steps)-1].Name]; got[1] < 0.98 {
		t.Errorf("the range %v clips the spot", got)
	}
	flawed := make([]float32, 16)
	flawed[5] = 0.9
	if logits := run(must(graph.Of(model)), flawed); logits[1] < logits[0] {
		t.Errorf("a new flaw has the logits %v", logits)
	}
}

func TestQuantizeRefusesImagesThatLackAClass(t *testing.T) {
	_, err := Quantize(t.Context(), spotFinder(), plates(300, 0))
	wantError(t, err, `add a few of ["flawed"]`)
}

func TestQuantizeRefusesToLoseAClass(t *testing.T) {
	// The weight that finds the flaw rounds to zero beside a huge one, on a pixel that is always black.
	model := must(Build(Sequential(Flatten(), Dense(2)), data.Preprocess{Height: 1, Width: 2, Channels: 1}, []string{"good", "flawed"}))
	head := model.steps[len(model.steps)-1]
	copy(head.params[0].Data, []float32{0, 0, 1e4, 20})
	copy(head.params[1].Data, []float32{0, -10})
	_, err := QuantizeOn(model, append(slices.Repeat([]float32{0, 0.1}, 300), 0, 1))
	wantError(t, err, `int8 loses the class "flawed"`)
}

func TestQuantizeClipsAnOutlierThatDecidesNothing(t *testing.T) {
	model := must(Build(Sequential(Flatten(), Dense(2)), data.Preprocess{Height: 1, Width: 1, Channels: 1}, []string{"dark", "light"}))
	head := model.steps[len(model.steps)-1]
	copy(head.params[0].Data, []float32{0, 20})
	copy(head.params[1].Data, []float32{0, -5})
	quantized := must(QuantizeOn(model, append(slices.Repeat([]float32{0.1, 0.4}, 1000), 500)))
	if logits := run(must(quantized.simulatedGraph()), []float32{0.4}); logits[1] < logits[0] {
		t.Errorf("a light image has the logits %v, with the ranges %v", logits, quantized.ranges)
	}
}

func TestQuantizeRefusesToLoseAClassToTheRanges(t *testing.T) {
	// The weights round exactly. A huge input that decides nothing leaves no level for the one that does.
	model := must(Build(Sequential(Flatten(), Dense(2)), data.Preprocess{Height: 1, Width: 2, Channels: 1}, []string{"good", "flawed"}))
	head := model.steps[len(model.steps)-1]
	copy(head.params[0].Data, []float32{0, 0, 0, 20})
	copy(head.params[1].Data, []float32{0, -10})
	_, err := QuantizeOn(model, append(slices.Repeat([]float32{1000, 0.1}, 300), 1000, 1))
	wantError(t, err, `int8 loses the class "flawed"`)
}

func TestSimulatedInt8RoundsAndClips(t *testing.T) {
	x, got := []float32{-9, -0.4, 0, 0.6, 100.5, 999}, make([]float32, 6)
	err := byteRounding{-5, 250}.Forward(1, x, nil, got)
	if want := []float32{-5, 0, 0, 1, 101, 250}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestQuantizeKeepsInFloatOnlyTheLayerThatNeedsIt(t *testing.T) {
	// A huge input that decides nothing leaves the first layer no level for the one that does.
	model := must(Build(Sequential(Flatten(), Named("first", Dense(1)), Named("second", Dense(2))),
		data.Preprocess{Height: 1, Width: 2, Channels: 1}, []string{"dark", "light"}))
	for name, values := range map[string][]float32{"first.weight": {0, 1}, "first.bias": {0}, "second.weight": {0, 20}, "second.bias": {0, -10}} {
		copy(model.Weights()[name].Float32s(), values)
	}
	quantized := must(QuantizeOn(model, slices.Repeat([]float32{1000, 0.1, 1000, 0.9}, 50)))
	if _, inInt8 := quantized.ranges["second"]; !inInt8 || len(quantized.ranges) != 1 {
		t.Errorf("the int8 layers are %v, want the second alone", quantized.ranges)
	}
	if logits := run(must(quantized.simulatedGraph()), []float32{1000, 0.7}); logits[1] < logits[0] {
		t.Errorf("a light image has the logits %v", logits)
	}
}

func TestQuantizeWatchesARecallThreshold(t *testing.T) {
	// The flaw's weight rounds to zero. It never makes its class the likeliest, but lifts it over the threshold.
	model := must(Build(Sequential(Flatten(), Dense(2)), data.Preprocess{Height: 1, Width: 2, Channels: 1}, []string{"good", "flawed"}))
	head := model.steps[len(model.steps)-1]
	copy(head.params[0].Data, []float32{0, 0, 1e4, 4})
	copy(head.params[1].Data, []float32{0, -10})
	images := append(slices.Repeat([]float32{0, 0.1}, 300), 0, 1)
	must(QuantizeOn(model, images))
	model.Recall = []RecallThreshold{{Class: "flawed", Target: 0.95, Threshold: 5e-4}}
	_, err := QuantizeOn(model, images)
	wantError(t, err, `int8 loses the class "flawed"`)
}
