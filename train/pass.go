package train

import (
	"context"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
)

// pass says how to run a network over some images.
type pass struct {
	task      string // for the hooks
	precision string // fp32 unless it is bf16
	mirrored  bool
}

// infer passes each image's number, and what the graph makes of it, to use.
func (s *settings) infer(ctx context.Context, how pass, g *graph.Graph, images *data.Set, use func(image int, output []float32)) error {
	const valuesInBatch = 1 << 21
	batchSize := min(clamp(valuesInBatch/g.Shape(graph.Input).Size(), 1, 256), images.Len())
	plan, err := device.CPU.NewInference(g, backend.Options{Batch: batchSize, Threads: s.threads, BFloat16: how.precision == "bf16"})
	if err != nil {
		return err
	}
	loader, err := data.NewLoader(images, data.LoaderConfig{Batch: batchSize * s.ranks.Size(), Share: shareOf(s.ranks)})
	if err != nil {
		return err
	}
	width, done, report := plan.Signature().Outputs[0].Size(), 0, s.hooks.counter(how.task)
	room := make([]float32, batchSize*s.ranks.Size()*width)
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return err
		}
		if how.mirrored {
			mirror(batch.Images, g.Shape(graph.Input))
		}
		outputs := room[:len(batch.Whole)*width]
		if err := s.runShared(plan, batch, outputs); err != nil {
			return err
		}
		for i, image := range batch.Whole {
			use(image, outputs[i*width:][:width])
		}
		done += len(batch.Whole)
		report(done, images.Len())
	}
	return nil
}

// runShared runs this rank's share of a batch, and fills in the outputs of the whole, [len(batch.Whole), width].
func (s *settings) runShared(plan backend.Inference, batch *data.Batch, whole []float32) error {
	if s.ranks.Size() == 1 {
		return plan.Run(batch.Images, whole)
	}
	clear(whole)
	if first, end := shareOf(s.ranks).Range(len(batch.Whole)); first < end {
		if err := plan.Run(batch.Images, whole[first*len(whole)/len(batch.Whole):]); err != nil {
			return err
		}
	}
	if err := s.ranks.Meet(nil); err != nil {
		return err
	}
	s.ranks.Sum(whole)
	return nil
}
