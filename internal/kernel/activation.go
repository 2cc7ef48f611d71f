// Activation functions and their derivatives, one value at a time.

package kernel

import "math"

// Activation is a function of each value by itself.
type Activation int

// The activations, in the order of the generator's list.
const (
	Identity Activation = iota
	ReLU
	ReLU6
	Sigmoid
	Tanh
	SiLU
	HardSigmoid
	HardSwish
	GELU
	Activations // their number
)

// Monotonic reports whether f never decreases.
func (f Activation) Monotonic() bool { return f != SiLU && f != HardSwish && f != GELU }

// FitsGemm reports whether a matrix product can end in f.
func (f Activation) FitsGemm() bool { return f.Clamps() || f == HardSwish }

// Clamps reports whether f does no more than bound its argument.
func (f Activation) Clamps() bool { return f <= ReLU6 }

func (f Activation) value(z float32) float32 {
	switch f {
	case ReLU:
		return max(z, 0)
	case ReLU6:
		return min(max(z, 0), 6)
	case Sigmoid:
		return float32(1 / (1 + math.Exp(-float64(z))))
	case Tanh:
		return float32(math.Tanh(float64(z)))
	case SiLU:
		return z * Sigmoid.value(z)
	case HardSigmoid:
		return ReLU6.value(z+3) / 6
	case HardSwish:
		return z * HardSigmoid.value(z)
	case GELU:
		return z * normalBelow(z)
	default:
		return z
	}
}

func (f Activation) slope(z float32) float32 {
	switch f {
	case ReLU:
		return inside(z, 0, math.MaxFloat32)
	case ReLU6:
		return inside(z, 0, 6)
	case Sigmoid:
		y := f.value(z)
		return y - y*y
	case Tanh:
		y := f.value(z)
		return 1 - y*y
	case SiLU:
		return Sigmoid.value(z) + z*Sigmoid.slope(z)
	case HardSigmoid:
		return inside(z, -3, 3) / 6
	case HardSwish:
		return HardSigmoid.value(z) + z*HardSigmoid.slope(z)
	case GELU:
		return normalBelow(z) + z*float32(math.Exp(-float64(z*z)/2)/math.Sqrt(2*math.Pi))
	default:
		return 1
	}
}

// normalBelow is the standard normal distribution function.
func normalBelow(z float32) float32 { return float32(1+math.Erf(float64(z)/math.Sqrt2)) / 2 }

func inside(z, low, high float32) float32 {
	if low < z && z < high {
		return 1
	}
	return 0
}
