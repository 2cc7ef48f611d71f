// Pooling of tokens, [N,1,T,C] -> [N,1,1,C] for each of the class token, the patches' mean and their standard deviation.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitTokenPool) }

type tokenPool struct {
	graph.TokenPool
	window   graph.PatchWindow
	extent   kernel.Extent // of the window
	channels int
}

func emitTokenPool(e *emitter, l *layer, op graph.TokenPool, in []*value) *value {
	x, out := in[0], e.NewTensor(l.shape, plan.FP32)
	window, depth := op.Window(x.shape.W), e.Depth(x.shape.C)
	p := tokenPool{op, window, kernel.Extent{Rows: window.Rows, Pixels: window.Columns, Channels: depth}, x.shape.C}
	e.Add(&plan.Step{Algorithm: "pool tokens", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
		tokens := w.ReadContiguous(x.Lazy, plan.Block{Image: image, Images: 1, Rows: 1}.Region(x.shape, depth, 1), plan.FP32)
		p.forward(w, sequence(w, out, image), tokens.Data)
	}}, x.Lazy, out)
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy {
			dPooled, dx := e.Store(dy, l.shape, plan.FP32), e.NewTensor(x.shape, plan.FP32)
			tokens := dx // Only the deviation's gradient depends on x.
			if op.Deviation {
				tokens = e.Store(x.Lazy, x.shape, plan.FP32)
			}
			e.Add(&plan.Step{Algorithm: "pool tokens", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
				p.backward(w, sequence(w, dx, image), sequence(w, tokens, image), sequence(w, dPooled, image))
			}}, dPooled, tokens, dx)
			return dx
		})
	}}
}

// parts divides a pooled vector. What it does not have is nil.
func (p tokenPool) parts(pooled []float32) (class, mean, deviation []float32) {
	next := func(has bool) (part []float32) {
		if has {
			part, pooled = pooled[:p.channels], pooled[p.channels:]
		}
		return part
	}
	return next(p.Class), next(p.Mean), next(p.Deviation)
}

func (p tokenPool) patches(tokens []float32) kernel.View {
	depth := p.extent.Channels
	return kernel.View{Data: tokens[p.window.First*depth:], Pixel: depth, Row: p.window.Stride * depth}
}

func (p tokenPool) count() float32 { return float32(p.window.Rows * p.window.Columns) }

// moments takes two passes, since the mean may be far larger than the deviation.
func (p tokenPool) moments(w *plan.Worker, tokens []float32) (mean, deviation []float32) {
	mean, deviation, unused := p.zeros(w), p.zeros(w), p.zeros(w)
	w.SumPixels(mean, p.patches(tokens), p.extent)
	for c := range mean {
		mean[c] /= p.count()
	}
	if p.Deviation {
		w.Map(kernel.Moments, &kernel.Map{Extent: p.extent, X: p.patches(tokens), C: mean, Sum1: unused, Sum2: deviation})
		for c, squares := range deviation {
			deviation[c] = float32(math.Sqrt(float64(squares / p.count())))
		}
	}
	return mean, deviation
}

func (p tokenPool) zeros(w *plan.Worker) []float32 {
	values := w.Take(p.extent.Channels)
	clear(values)
	return values
}

func (p tokenPool) forward(w *plan.Worker, pooled, tokens []float32) {
	clear(pooled)
	toClass, toMean, toDeviation := p.parts(pooled)
	copy(toClass, tokens)
	if p.Mean || p.Deviation {
		mean, deviation := p.moments(w, tokens)
		copy(toMean, mean)
		copy(toDeviation, deviation)
	}
}

// backward gives each of n patches dMean/n + dDeviation·(x - mean)/(n·deviation), which is scale·x + shift.
func (p tokenPool) backward(w *plan.Worker, dx, tokens, dPooled []float32) {
	clear(dx)
	dClass, dMean, dDeviation := p.parts(dPooled)
	scale, shift := p.zeros(w), p.zeros(w)
	for c, slope := range dMean {
		shift[c] = slope / p.count()
	}
	if p.Deviation {
		mean, deviation := p.moments(w, tokens)
		for c, slope := range dDeviation {
			if deviation[c] > 0 {
				scale[c] = slope / (p.count() * deviation[c])
				shift[c] -= scale[c] * mean[c]
			}
		}
	}
	if p.Mean || p.Deviation {
		w.Activated(kernel.Activate, kernel.Identity, &kernel.Map{Extent: p.extent, Out: p.patches(dx), X: p.patches(tokens), Scale: scale, Shift: shift})
	}
	for c, slope := range dClass {
		dx[c] += slope
	}
}
