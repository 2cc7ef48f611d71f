package train

import (
	"context"
	"math/bits"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
)

// pass says how to run a network over some images.
type pass struct {
	task            string           // for the hooks
	precision       device.Precision // fp32 unless it is bf16 or int16
	closeCallsAmong int              // if not 0, the outputs start with so many logits, and close calls run again in fp32
	mirrored        bool
	features        *keptFeatures // are filled in by a pass that scores; may be nil
	outputs         *keptOutputs  // likewise
}

// infer lends use each image's number, and the graph's outputs for it, end to end. Each rank runs its share of
// the images, and all are told of all.
func (s *settings) infer(ctx context.Context, how pass, g *graph.Graph, images *data.Set, use func(image int, output []float32)) error {
	if how.closeCallsAmong > 0 {
		return s.inferWithCloseCalls(ctx, how, g, images, use)
	}
	const valuesInBatch = 1 << 21
	input, share := g.Shape(graph.Input), shareOf(s.ranks)
	batchSize := min(1<<bits.Len(uint(clamp(valuesInBatch/input.Size(), 1, 256)-1)), images.Len()) // a power of two, for threads to share evenly
	plan, err := s.device.In(how.precision).Inference(g, batchSize, s.threads)
	if err != nil {
		return err
	}
	defer plan.Close()
	loader, err := data.NewLoader(images, data.LoaderConfig{Batch: batchSize * share.Of, Share: share})
	if err != nil {
		return err
	}
	width := plan.Width()
	room, done, report := make([]float32, batchSize*share.Of*width), 0, s.hooks.counter(how.task)
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return err
		}
		if how.mirrored {
			mirror(batch.Images, input)
		}
		outputs := room[:len(batch.Whole)*width]
		clear(outputs) // The sum over the ranks fills in the others' shares.
		first, _ := share.Range(len(batch.Whole))
		if err := plan.Each(batch.Images, func(i int, output []float32) { copy(outputs[(first+i)*width:], output) }); err != nil {
			return err
		}
		if err := s.ranks.Meet(nil); err != nil {
			return err
		}
		s.ranks.Sum(outputs)
		for i, image := range batch.Whole {
			use(image, outputs[i*width:][:width])
		}
		done += len(batch.Whole)
		report(done, images.Len())
	}
	return nil
}
