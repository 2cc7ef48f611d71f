package cpu

import (
	"sync"

	"github.com/cnn/cnn/internal/graph"
)

// Calibration is an inference plan that watches the inputs of convolutions and dense layers, to
// find the ranges that int8 needs.
type Calibration struct {
	*Inference
	mutex sync.Mutex
	seen  map[*graph.Param]*extremes
}

// extremes is what the lowest and the highest value of each image come to.
type extremes struct {
	whole                   graph.Range
	lowSum, highSum, images float64
}

// newCalibration plans g.
func newCalibration(g *graph.Graph, o Options) (c *Calibration, err error) {
	c = &Calibration{seen: map[*graph.Param]*extremes{}}
	o.calibration = c
	c.Inference, err = newInference(g, o)
	return c, err
}

// Range gives the lowest and the highest input, in the runs so far, of the layer that has this weight.
func (c *Calibration) Range(weight *graph.Param) graph.Range {
	if e := c.seen[weight]; e != nil {
		return e.whole
	}
	return graph.Range{}
}

// TypicalRange follows the mean of each image's extremes. It spends none of the 256 levels on rare
// large values, and so clips them even where they are all that marks a rare class.
func (c *Calibration) TypicalRange(weight *graph.Param) graph.Range {
	const headroom = 1.25 // for the half of the images that reach beyond the mean
	if e := c.seen[weight]; e != nil && e.images > 0 {
		return graph.Range{Low: float32(headroom * e.lowSum / e.images), High: float32(headroom * e.highSum / e.images)}
	}
	return graph.Range{}
}

func (p *planner) watch(weight *graph.Param, x *value) {
	c, e, depth := p.calibration, &extremes{}, p.depth(x.shape.C)
	c.seen[weight] = e
	p.add(&step{algorithm: "watch", tasks: func(images int) int { return images }, run: func(w *worker, image int) {
		var low, high float32
		values := w.readPacked(x.source, block{image, 1, 0, x.shape.H}.region(x.shape, depth, 1), floats).Data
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
	}}, x.source)
}
