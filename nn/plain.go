package nn

import "github.com/cnn/cnn/internal/graph"

// plainOp is an operation with no settings and no weights. Two of a kind are equal: op == ReLU().
type plainOp struct {
	kind    string
	lowered graph.Op
}

func init() {
	for _, op := range []Op{
		Identity(), ReLU(), ReLU6(), Sigmoid(), Tanh(), SiLU(), HardSigmoid(), HardSwish(), GELU(),
		GlobalAvgPool(), Flatten(), AddOp(), MultiplyOp(), ConcatOp(),
	} {
		define(op)
	}
}

func (p plainOp) Kind() string { return p.kind }

func (p plainOp) lower(*weights, graph.Shape) (graph.Op, error) { return p.lowered, nil }

// Identity passes its input on.
func Identity() Op { return plainOp{"identity", graph.Identity} }

// ReLU is max(x, 0).
func ReLU() Op { return plainOp{"relu", graph.ReLU} }

// ReLU6 is min(max(x, 0), 6).
func ReLU6() Op { return plainOp{"relu6", graph.ReLU6} }

// Sigmoid is 1 / (1 + exp(-x)).
func Sigmoid() Op { return plainOp{"sigmoid", graph.Sigmoid} }

// Tanh is the hyperbolic tangent.
func Tanh() Op { return plainOp{"tanh", graph.Tanh} }

// SiLU is x * sigmoid(x), which is also called swish.
func SiLU() Op { return plainOp{"silu", graph.SiLU} }

// HardSigmoid is relu6(x + 3) / 6.
func HardSigmoid() Op { return plainOp{"hardsigmoid", graph.HardSigmoid} }

// HardSwish is x * hardsigmoid(x).
func HardSwish() Op { return plainOp{"hardswish", graph.HardSwish} }

// GELU is x times the standard normal distribution function of x. It is the exact form, not that with tanh.
func GELU() Op { return plainOp{"gelu", graph.GELU} }

// GlobalAvgPool averages each channel over the whole image.
func GlobalAvgPool() Op { return plainOp{"globalavgpool", graph.GlobalAvgPool{}} }

// Flatten makes a vector in PyTorch's order: channel, row, column. [Dense] does that by itself.
func Flatten() Op { return plainOp{"flatten", graph.Flatten{}} }

// AddOp sums two inputs of one shape. It is the [Node] behind [Add] and [Residual].
func AddOp() Op { return plainOp{"add", graph.Add{}} }

// MultiplyOp multiplies two inputs, of which the second may be 1x1xC. It is the [Node] behind [Gate].
func MultiplyOp() Op { return plainOp{"multiply", graph.Multiply{}} }

// ConcatOp joins its inputs along the channels. It is the [Node] behind [Concat].
func ConcatOp() Op { return plainOp{"concat", graph.Concat{}} }
