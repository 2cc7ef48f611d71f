package nn

import (
	"github.com/cnn/cnn/internal/engine"
)

// plainOp is an operation with no settings and no weights. Two of a kind are equal: op == ReLU().
type plainOp struct {
	kind    string
	lowered engine.Op
}

func init() {
	for _, op := range []Op{
		Identity(), ReLU(), ReLU6(), Sigmoid(), Tanh(), SiLU(), HardSigmoid(), HardSwish(),
		GlobalAvgPool(), Flatten(), AddOp(), MultiplyOp(), ConcatOp(),
	} {
		define(op)
	}
}

func (p plainOp) Kind() string { return p.kind }

func (p plainOp) lower(*weights, Shape) (engine.Op, error) { return p.lowered, nil }

// Identity passes its input on.
func Identity() Op { return plainOp{"identity", engine.Identity} }

// ReLU is max(x, 0).
func ReLU() Op { return plainOp{"relu", engine.ReLU} }

// ReLU6 is min(max(x, 0), 6).
func ReLU6() Op { return plainOp{"relu6", engine.ReLU6} }

// Sigmoid is 1 / (1 + exp(-x)).
func Sigmoid() Op { return plainOp{"sigmoid", engine.Sigmoid} }

// Tanh is the hyperbolic tangent.
func Tanh() Op { return plainOp{"tanh", engine.Tanh} }

// SiLU is x * sigmoid(x), which is also called swish.
func SiLU() Op { return plainOp{"silu", engine.SiLU} }

// HardSigmoid is relu6(x + 3) / 6.
func HardSigmoid() Op { return plainOp{"hardsigmoid", engine.HardSigmoid} }

// HardSwish is x * hardsigmoid(x).
func HardSwish() Op { return plainOp{"hardswish", engine.HardSwish} }

// GlobalAvgPool averages each channel over the whole image.
func GlobalAvgPool() Op { return plainOp{"globalavgpool", engine.GlobalAvgPool{}} }

// Flatten makes a vector in PyTorch's order: channel, row, column. [Dense] does that by itself.
func Flatten() Op { return plainOp{"flatten", engine.Flatten{}} }

// AddOp sums two inputs of one shape. It is the [Node] behind [Add] and [Residual].
func AddOp() Op { return plainOp{"add", engine.Add{}} }

// MultiplyOp multiplies two inputs, of which the second may be 1x1xC. It is the [Node] behind [Gate].
func MultiplyOp() Op { return plainOp{"multiply", engine.Multiply{}} }

// ConcatOp joins its inputs along the channels. It is the [Node] behind [Concat].
func ConcatOp() Op { return plainOp{"concat", engine.Concat{}} }
