package cpu

import (
	"fmt"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

func (p *planner) custom(op graph.Custom, x *value) *value {
	function, err := op.New()
	if err != nil {
		p.fail(err)
	}
	var params, gradients [][]float32
	for _, param := range op.Weights {
		adopted := p.adoptAsIs(param)
		params = append(params, adopted.weights()[:len(param.Data)])
		if p.training != nil {
			gradients = append(gradients, adopted.slot(backend.Gradient)[:len(param.Data)])
		}
	}
	plan, name := p.plan, p.name
	report := func(err error) {
		if err != nil && plan.failure == nil {
			plan.failure = fmt.Errorf("%s: %w", name, err)
		}
	}
	in, out := p.store(x.source, x.shape), p.newTensor(op.Output)
	p.serial("custom", func(w *worker) {
		y := w.take(w.images * out.shape.Size())
		report(function.Forward(w.images, in.batchToPlanes(w), params, y))
		out.batchFromPlanes(w, y)
	}, in, out)
	return &value{source: out, shape: op.Output, back: func(gradient source) {
		dy, dx := p.store(gradient, op.Output), p.newTensor(x.shape)
		p.serial("custom", func(w *worker) {
			result := w.take(w.images * in.shape.Size())
			report(function.Backward(w.images, in.batchToPlanes(w), params, dy.batchToPlanes(w), result, gradients))
			dx.batchFromPlanes(w, result)
		}, in, dy, dx)
		x.receive(func() source { return dx })
	}}
}

func (t *tensor) batchToPlanes(w *worker) []float32 {
	planes := w.take(w.images * t.shape.Size())
	for image := range w.images {
		t.toPlanes(w, image, planes[image*t.shape.Size():])
	}
	return planes
}

func (t *tensor) batchFromPlanes(w *worker, planes []float32) {
	for image := range w.images {
		t.fromPlanes(w, image, planes[image*t.shape.Size():])
	}
}
