package nn

import (
	"math"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/novelty"
)

// allowForRounding raises an int8 model's threshold of novelty by as much as rounding moves the features.
// That is noise in a direction of its own, so it adds the same to every squared distance.
func (m *Model) allowForRounding(float *Model, images batches) error {
	if m.Novelty == nil {
		return nil
	}
	before, err := float.meanSquaredNovelty(images)
	if err != nil {
		return err
	}
	after, err := m.meanSquaredNovelty(images)
	if after > before {
		m.Novelty.Threshold *= float32(math.Sqrt(1 + after - before))
	}
	return err
}

// meanSquaredNovelty is over the first few images, since rounding moves all by about as much.
func (m *Model) meanSquaredNovelty(images batches) (float64, error) {
	const enough = 64
	network, err := m.checkedGraph()
	if err != nil {
		return 0, err
	}
	var score novelty.Scorer
	if network, score, err = novelty.AddTo(network, m.Novelty); err != nil {
		return 0, err
	}
	plan, err := device.CPU.NewInference(network, checkedPlan)
	if err != nil {
		return 0, err
	}
	defer plan.Close()
	runner, sum, count := backend.NewRunner(plan), 0.0, 0.0
	for batch, err := range images {
		if err == nil {
			err = runner.Each(batch.Images, func(_ int, outputs []float32) {
				sum, count = sum+math.Pow(float64(score(outputs)), 2), count+1
			})
		}
		if err != nil {
			return 0, err
		}
		if count >= enough {
			break
		}
	}
	return sum / count, nil
}
