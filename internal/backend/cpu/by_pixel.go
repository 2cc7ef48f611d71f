// Steps in plain Go that work along each pixel's channels: [N,H,W,C1], [N,H,W,C2], ... -> [N,H,W,C].

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// shaped is a lazy tensor with its shape.
type shaped struct {
	plan.Lazy
	shape graph.Shape
}

// byPixel appends a step that calls visit for each pixel, with its channels in the result, which start
// as zeros, and in one or two inputs. None has the spare channels.
func byPixel(b *plan.Builder, algorithm string, s graph.Shape, visit func(w *plan.Worker, out []float32, in [2][]float32), inputs ...shaped) *plan.Tensor {
	out, target := b.NewTensor(s, plan.FP32), b.Target
	touches := []plan.Lazy{out}
	for _, x := range inputs {
		touches = append(touches, x.Lazy)
	}
	b.ByRegion(algorithm, s, func(w *plan.Worker, at plan.Region, _ int) {
		var from, in [2][]float32
		var depths [2]int
		for i, x := range inputs {
			depths[i] = target.Depth(x.shape.C)
			from[i] = w.ReadContiguous(x.Lazy, at.WithChannels(0, depths[i]), plan.FP32).Data
		}
		to, mark := out.View(w, at).Data[:at.Rows*at.Pixels*out.Depth], w.Mark()
		clear(to)
		for pixel := range at.Rows * at.Pixels {
			for i, x := range inputs {
				in[i] = from[i][pixel*depths[i]:][:x.shape.C]
			}
			visit(w, to[pixel*out.Depth:][:s.C], in)
			w.Release(mark)
		}
	}, touches...)
	return out
}
