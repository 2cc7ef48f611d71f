// The caller's own operations, which run on one thread and in PyTorch's layout: [N,H,W,C] <-> [N,C,H,W].

package cpu

import (
	"fmt"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitCustom) }

func emitCustom(e *emitter, l *layer, op graph.Custom, in []*value) *value {
	function, err := op.New()
	if err != nil {
		e.Fail(err)
		return nil
	}
	var params, gradients [][]float32
	for _, param := range op.Weights {
		p := e.parameter(param)
		params = append(params, p.weights()[:len(param.Data)])
		if e.Training { // the function writes those of frozen parameters too
			gradients = append(gradients, p.slot(backend.Gradient)[:len(param.Data)])
		}
	}
	r, name := e.runner, l.name
	report := func(err error) {
		if err != nil && r.failure == nil {
			r.failure = fmt.Errorf("%s: %w", name, err)
		}
	}
	x, y := e.Store(in[0].Lazy, in[0].shape, plan.FP32), e.NewTensor(l.shape, plan.FP32)
	e.Serial("custom", func(w *plan.Worker) {
		result := w.Take(w.Images * y.Shape.Size())
		report(function.Forward(w.Images, batchToPlanes(w, x), params, result))
		batchFromPlanes(w, y, result)
	}, x, y)
	return &value{Lazy: y, back: func(gradient plan.Lazy) {
		dy, dx := e.Store(gradient, y.Shape, plan.FP32), e.NewTensor(x.Shape, plan.FP32)
		e.Serial("custom", func(w *plan.Worker) {
			result := w.Take(w.Images * x.Shape.Size())
			report(function.Backward(w.Images, batchToPlanes(w, x), params, batchToPlanes(w, dy), result, gradients))
			batchFromPlanes(w, dx, result)
		}, x, dy, dx)
		in[0].addGradient(func() plan.Lazy { return dx })
	}}
}

func batchToPlanes(w *plan.Worker, t *plan.Tensor) []float32 {
	planes := w.Take(w.Images * t.Shape.Size())
	for image := range w.Images {
		t.ToPlanes(w, image, planes[image*t.Shape.Size():])
	}
	return planes
}

func batchFromPlanes(w *plan.Worker, t *plan.Tensor, planes []float32) {
	for image := range w.Images {
		t.FromPlanes(w, image, planes[image*t.Shape.Size():])
	}
}
