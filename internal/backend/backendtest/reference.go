package backendtest

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// reference computes a graph by its definitions, slowly and in float64. It shares no code with the plans.
type reference struct {
	graph    *graph.Graph
	training bool
	params   map[*graph.Param][]float64
}

// batch is [images, height, width, channels].
type batch struct {
	graph.Shape
	images int
	values []float64
}

func (b batch) at(n, y, x, c int) float64 { return b.values[((n*b.H+y)*b.W+x)*b.C+c] }

// flat reads an image in PyTorch's order.
func (b batch) flat(n, i int) float64 { return b.at(n, i/b.W%b.H, i%b.W, i/(b.H*b.W)) }

func (b batch) holds(y, x int) bool { return y >= 0 && y < b.H && x >= 0 && x < b.W }

// Widen converts to float64.
func Widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, value := range values {
		wide[i] = float64(value)
	}
	return wide
}

func (r *reference) param(p *graph.Param) []float64 {
	if r.params[p] == nil {
		r.params[p] = Widen(p.Data)
	}
	return r.params[p]
}

func (r *reference) bias(p *graph.Param, c int) float64 {
	if p == nil {
		return 0
	}
	return r.param(p)[c]
}

func (r *reference) run(x []float32) []float64 {
	first := r.graph.Shape(graph.Input)
	results := []batch{{first, len(x) / first.Size(), Widen(x)}}
	for _, node := range r.graph.Nodes[1:] {
		var in []batch
		for _, v := range node.In {
			in = append(in, results[v])
		}
		out, value := batch{Shape: node.Shape, images: in[0].images}, r.definition(node.Op, in, node.Shape)
		for i := range out.images * out.Size() {
			out.values = append(out.values, value(i/out.Size(), i/out.C/out.W%out.H, i/out.C%out.W, i%out.C))
		}
		results = append(results, out)
	}
	return results[len(results)-1].values
}

// under visits the pixels under a window, padding included.
func under(w graph.Window, y, x int, visit func(y, x, tap int)) {
	for tap := range w.Kernel[0] * w.Kernel[1] {
		visit(y*w.Stride[0]-w.Before[0]+tap/w.Kernel[1]*max(w.Dilation[0], 1), x*w.Stride[1]-w.Before[1]+tap%w.Kernel[1]*max(w.Dilation[1], 1), tap)
	}
}

func (r *reference) definition(op graph.Op, inputs []batch, out graph.Shape) func(n, y, x, c int) float64 {
	in := inputs[0]
	switch op := op.(type) {
	case graph.Conv:
		weight, depth, taps := r.param(op.Weight), op.Weight.Dims[1], op.Kernel[0]*op.Kernel[1]
		return func(n, y, x, c int) float64 {
			sum, first := r.bias(op.Bias, c), c/(out.C/max(op.Groups, 1))*depth
			under(op.Window, y, x, func(y, x, tap int) {
				if in.holds(y, x) {
					for i, value := range in.values[((n*in.H+y)*in.W+x)*in.C+first:][:depth] {
						sum += value * weight[(c*depth+i)*taps+tap]
					}
				}
			})
			return sum
		}
	case graph.Dense:
		return func(n, _, _, c int) float64 {
			sum := r.bias(op.Bias, c)
			for i, weight := range r.param(op.Weight)[c*in.Size():][:in.Size()] {
				sum += in.flat(n, i) * weight
			}
			return sum
		}
	case graph.BatchNorm:
		mean, variance := Widen(op.Mean.Data), Widen(op.Variance.Data)
		if r.training && !op.Scale.Frozen && !op.FixedStatistics {
			mean, variance = in.statistics()
		}
		scale, shift := r.param(op.Scale), r.param(op.Shift)
		return func(n, y, x, c int) float64 {
			return (in.at(n, y, x, c)-mean[c])/math.Sqrt(variance[c]+float64(op.Epsilon))*scale[c] + shift[c]
		}
	case graph.Activation:
		return func(n, y, x, c int) float64 {
			z := in.at(n, y, x, c)
			sigmoid, hard := 1/(1+math.Exp(-z)), min(max(z/6+0.5, 0), 1)
			return []float64{graph.Identity: z, graph.ReLU: max(z, 0), graph.ReLU6: min(max(z, 0), 6), graph.Sigmoid: sigmoid, graph.Tanh: math.Tanh(z), graph.SiLU: z * sigmoid, graph.HardSigmoid: hard, graph.HardSwish: z * hard}[op]
		}
	case graph.MaxPool:
		return func(n, y, x, c int) float64 {
			best := math.Inf(-1)
			under(op.Window, y, x, func(y, x, _ int) {
				if in.holds(y, x) {
					best = max(best, in.at(n, y, x, c))
				}
			})
			return best
		}
	case graph.AvgPool:
		return func(n, y, x, c int) float64 {
			var sum, count float64
			under(op.Window, y, x, func(y, x, _ int) {
				if in.holds(y, x) {
					sum, count = sum+in.at(n, y, x, c), count+1
				} else if op.CountPadding && y < in.H+op.After[0] && x < in.W+op.After[1] {
					count++
				}
			})
			return sum / count
		}
	case graph.GlobalAvgPool:
		return r.definition(graph.AvgPool{Window: graph.Window{Kernel: [2]int{in.H, in.W}}}, inputs, out)
	case graph.Flatten:
		return func(n, _, _, c int) float64 { return in.flat(n, c) }
	case graph.Add:
		return func(n, y, x, c int) float64 { return in.at(n, y, x, c) + inputs[1].at(n, y, x, c) }
	case graph.Multiply:
		return func(n, y, x, c int) float64 {
			return in.at(n, y, x, c) * inputs[1].at(n, y%inputs[1].H, x%inputs[1].W, c)
		}
	case graph.Concat:
		return func(n, y, x, c int) float64 {
			i := slices.IndexFunc(inputs, func(b batch) bool { c -= b.C; return c < 0 })
			return inputs[i].at(n, y, x, c+inputs[i].C)
		}
	case graph.Custom: // see squarer
		return func(n, y, x, c int) float64 { return r.param(op.Weights[0])[c] * in.at(n, y, x, c) * in.at(n, y, x, c) }
	default: // dropout that drops nothing
		return in.at
	}
}

func (b batch) statistics() (mean, variance []float64) {
	mean, variance = make([]float64, b.C), make([]float64, b.C)
	count := float64(len(b.values) / b.C)
	for i, value := range b.values {
		mean[i%b.C] += value / count
	}
	for i, value := range b.values {
		variance[i%b.C] += (value - mean[i%b.C]) * (value - mean[i%b.C]) / count
	}
	return mean, variance
}

// squarer is a custom operation: each value squared, times a weight for its channel.
type squarer graph.Shape

func (s squarer) Forward(_ int, x []float32, params [][]float32, y []float32) error {
	for i, value := range x {
		y[i] = params[0][i/(s.H*s.W)%s.C] * value * value
	}
	return nil
}

func (s squarer) Backward(_ int, x []float32, params [][]float32, dy, dx []float32, dParams [][]float32) error {
	clear(dParams[0])
	for i, value := range x {
		c := i / (s.H * s.W) % s.C
		dx[i] = 2 * params[0][c] * value * dy[i]
		dParams[0][c] += value * value * dy[i]
	}
	return nil
}
