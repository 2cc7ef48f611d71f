package train

import (
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// With random weights, many of the images are close calls.
func TestCloseCallsGetTheLogitsOfFP32(t *testing.T) {
	s := must(newSettings(nil))
	narrow := s.device.FrozenPrecision()
	if narrow == device.FP32 {
		t.Skip("this processor has neither bf16 nor int16")
	}
	known, images := colourModel(t), patches(200, 3, "red", "green", "blue")
	network := nn.Sequential(nn.Conv(64, 3), nn.ReLU(), nn.Conv(64, 3), nn.GlobalAvgPool(), nn.Dense(nn.Classes))
	g := must(graph.Of(must(nn.Build(network, known.Preprocess, []string{"a", "b"}))))
	images = must(s.prepareHeldOut(t.Context(), images, images.Classes(), known.Preprocess))
	var want [][]float32
	mean := float32(0)
	check(t, s.infer(t.Context(), pass{}, g, images, func(_ int, logits []float32) {
		want, mean = append(want, slices.Clone(logits)), mean+(logits[0]-logits[1])/float32(images.Len())
	}))
	g.Nodes[g.Last()].Op.Params()[1].Data[1] += mean // The classes now part in the middle of the images.
	check(t, s.infer(t.Context(), pass{}, g, images, func(image int, logits []float32) { copy(want[image], logits) }))
	exact := 0
	check(t, s.infer(t.Context(), pass{precision: narrow, closeCallsAmong: 2}, g, images, func(image int, got []float32) {
		if (got[0] > got[1]) != (want[image][0] > want[image][1]) {
			t.Errorf("image %d has the logits %v, and in fp32 %v", image, got, want[image])
		}
		if max(got[0]-want[image][0], want[image][0]-got[0]) < 1e-6 {
			exact++
		}
	}))
	if exact == 0 || exact == images.Len() {
		t.Errorf("%d of %d images ran in fp32", exact, images.Len())
	}
}
