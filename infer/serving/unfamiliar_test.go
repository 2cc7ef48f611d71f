package serving

import (
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
)

func TestAnUnfamiliarPictureIsUnknownAndCounted(t *testing.T) {
	model, service := servetest.Model(t, 1, "a", "b"), New(Config{MinConfidence: 0.01})
	layer := model.Steps()[0]
	// With a mean of zeros, every picture lies at the root of 2.
	model.Novelty = &nn.Novelty{Layer: layer.Name, Means: 1, Threshold: 1, Weights: make([]float32, layer.Output.Size())}
	check(t, service.Set(t.Context(), "m", model))
	answers, err := service.Answer(t.Context(), []Request{{Image: servetest.Picture(0)}})
	check(t, err)
	expect.Mentions(t, string(answers[0].AppendJSON(nil)), `"label":"unknown"`, `"novelty":1.41421`, `"unfamiliar":true`)

	service.Metrics().Delivered("http", answers, func(int) time.Time { return time.Now() })
	var sample dto.Metric
	check(t, service.metrics.unfamiliar.WithLabelValues("m").Write(&sample))
	expect.Equal(t, "cnn_unfamiliar_total", sample.GetCounter().GetValue(), 1)
}
