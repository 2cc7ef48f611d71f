package train

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/nn"
)

// ImagesPerSecond times a model's inference on this machine, in batches and in its own precision, as a server
// runs it. It leaves out the decoding of files. It takes a fraction of a second, or three images if that is longer.
// Of the options it heeds [Threads].
func ImagesPerSecond(model *nn.Model, options ...Option) (float64, error) {
	s, err := newSettings(options)
	if err != nil {
		return 0, err
	}
	if err := model.Validate(); err != nil {
		return 0, err
	}
	return s.imagesPerSecond(model)
}

func (s *settings) imagesPerSecond(model *nn.Model) (float64, error) {
	const workInBatch, fewestRuns, mostRuns, enough = 1.5e10, 3, 50, 300 * time.Millisecond
	network, err := graph.Of(model)
	if err != nil {
		return 0, err
	}
	network, score, err := novelty.AddTo(network, model.Novelty)
	if err != nil {
		return 0, err
	}
	batch := int(clamp(workInBatch/costOf(model), 1, 32))
	plan, err := s.device.In(device.Auto).Inference(network, batch, s.threads)
	if err != nil {
		return 0, err
	}
	defer plan.Close()
	images, random := make([]float32, batch*model.Input().Size()), rand.New(rand.NewPCG(1, 1))
	for i := range images {
		images[i] = random.Float32()
	}
	var times []time.Duration
	for began := time.Now(); len(times) < fewestRuns || len(times) < mostRuns && time.Since(began) < enough; {
		start := time.Now()
		if err := plan.Each(images, func(_ int, outputs []float32) { score(outputs) }); err != nil {
			return 0, err
		}
		times = append(times, max(time.Since(start), 1))
	}
	slices.Sort(times) // The median ignores the first run's page faults, and a short stall.
	return float64(batch) / times[len(times)/2].Seconds(), nil
}
