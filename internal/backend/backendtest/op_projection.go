package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	define(func(r *reference, op graph.Conv, inputs []batch) formula {
		in, weight, depth, taps := inputs[0], r.param(op.Weight), op.Weight.Dims[1], op.Kernel[0]*op.Kernel[1]
		return func(n, y, x, c int) float64 {
			sum, first := r.bias(op.Bias, c), c/(op.Weight.Dims[0]/max(op.Groups, 1))*depth
			under(op.Window, y, x, func(y, x, tap int) {
				if in.holds(y, x) {
					for i, value := range in.values[((n*in.H+y)*in.W+x)*in.C+first:][:depth] {
						sum += value * weight[(c*depth+i)*taps+tap]
					}
				}
			})
			return sum
		}
	})
	define(func(r *reference, op graph.Dense, in []batch) formula {
		return func(n, _, _, c int) float64 {
			sum := r.bias(op.Bias, c)
			for i, weight := range r.param(op.Weight)[c*in[0].Size():][:in[0].Size()] {
				sum += in[0].flat(n, i) * weight
			}
			return sum
		}
	})
}

func (r *reference) bias(p *graph.Param, c int) float64 {
	if p == nil {
		return 0
	}
	return r.param(p)[c]
}

// under visits the pixels under a window, padding included.
func under(w graph.Window, y, x int, visit func(y, x, tap int)) {
	for tap := range w.Kernel[0] * w.Kernel[1] {
		visit(y*w.Stride[0]-w.Before[0]+tap/w.Kernel[1]*max(w.Dilation[0], 1), x*w.Stride[1]-w.Before[1]+tap%w.Kernel[1]*max(w.Dilation[1], 1), tap)
	}
}
