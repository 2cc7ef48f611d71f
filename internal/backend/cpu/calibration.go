// Min-max calibration for int8: an inference that records the range of each convolution's and dense layer's input.

package cpu

import (
	"sync"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

type calibration struct {
	*inference
	mutex sync.Mutex
	seen  map[*graph.Param]*extremes
}

// extremes is what the lowest and the highest value of each image come to.
type extremes struct {
	whole                   graph.Range
	lowSum, highSum, images float64
}

func newCalibration(g *graph.Graph, t plan.Target) (c *calibration, err error) {
	c = &calibration{seen: map[*graph.Param]*extremes{}}
	c.inference, err = planInference(g, t, c)
	return c, err
}

// Range implements [backend.Calibration].
func (c *calibration) Range(weight *graph.Param) graph.Range {
	if e := c.seen[weight]; e != nil {
		return e.whole
	}
	return graph.Range{}
}

// TypicalRange follows the mean of each image's extremes. It spends none of the 256 levels on rare
// large values, and so clips them even where they are all that marks a rare class.
func (c *calibration) TypicalRange(weight *graph.Param) graph.Range {
	const headroom = 1.25 // for the half of the images that reach beyond the mean
	if e := c.seen[weight]; e != nil && e.images > 0 {
		return graph.Range{Low: float32(headroom * e.lowSum / e.images), High: float32(headroom * e.highSum / e.images)}
	}
	return graph.Range{}
}

// observe appends a step that records x as the input of the layer that has this weight.
func (c *calibration) observe(b *plan.Builder, weight *graph.Param, x *value) {
	e, depth := &extremes{}, b.Depth(x.shape.C)
	c.seen[weight] = e
	b.Add(&plan.Step{Algorithm: "watch", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
		var low, high float32
		values := w.ReadContiguous(x.Lazy, plan.Block{Image: image, Images: 1, Rows: x.shape.H}.Region(x.shape, depth, 1), plan.FP32).Data
		for pixel := range x.shape.H * x.shape.W {
			for _, value := range values[pixel*depth:][:x.shape.C] {
				if value < low {
					low = value
				} else if value > high {
					high = value
				}
			}
		}
		c.mutex.Lock()
		defer c.mutex.Unlock()
		e.whole = graph.Range{Low: min(e.whole.Low, low), High: max(e.whole.High, high)}
		e.lowSum, e.highSum, e.images = e.lowSum+float64(low), e.highSum+float64(high), e.images+1
	}}, x.Lazy)
}
