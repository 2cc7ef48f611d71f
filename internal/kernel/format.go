// Storage formats: float32, bfloat16, and bytes with affine (scale and zero point) quantisation.

package kernel

import "math"

// Precision is the type of a tensor's values or a product's operands. Narrow ones are packed into the
// four bytes of a float32, so that a step in a product's depth takes two or four neighbouring terms.
type Precision int

// The precisions.
const (
	Float32    Precision = iota
	BFloat16             // summed in float32
	Int8                 // A is as [Set.Bytes] says, and B signed; summed in int32, and then multiplied by Scale
	Int16                // only as operands, with a step for each row and column: see [Quantise]
	Precisions           // their number
)

// stored is the number of precisions that a tensor may have.
const stored = Int16

// Terms is the number of values in four bytes.
func (p Precision) Terms() int { return [Precisions]int{1, 2, 4, 2}[p] }

// Has reports whether the processor multiplies in a precision. Only then may a Format have it.
func (s *Set) Has(p Precision) bool { return s.routines.Gemm[p] != nil }

// Format is how values are stored. The zero Format is float32.
type Format struct {
	Precision  Precision
	Step, Zero float32 // in Int8, a byte stands for Step·(byte - Zero)
	scale      float32 // 1/Step
	signed     bool
}

// Bytes is the format for values from low to high. Zero gets a byte of its own, since it is the padding.
func (s *Set) Bytes(low, high float32) Format {
	low, high = min(low, 0), max(high, 0)
	scale := 255 / (high - low)
	f := Format{Int8, 1 / scale, float32(math.Round(float64(-low * scale))), scale, s.isa.SignedBytes}
	f.Zero += f.lowest()
	return f
}

// lowest is the lowest level of a byte.
func (f Format) lowest() float32 { return float32(min(byteLevel(0x80, f.signed), 0)) }

func byteLevel(bits uint32, signed bool) int32 {
	if signed {
		return int32(int8(bits))
	}
	return int32(uint8(bits))
}

// get reads the i-th value of data.
func (f Format) get(data []float32, i int) float32 {
	word := data[i>>f.Precision]
	switch bits := math.Float32bits(word); f.Precision {
	case BFloat16:
		return math.Float32frombits(bits >> (i % 2 * 16) << 16)
	case Int8:
		return (float32(byteLevel(bits>>(i%4*8), f.signed)) - f.Zero) * f.Step
	default:
		return word
	}
}

// set rounds a value into the i-th place of data.
func (f Format) set(data []float32, i int, value float32) {
	word := &data[i>>f.Precision]
	insert := func(bits uint32, width int) {
		shift := i * width % 32
		*word = math.Float32frombits(math.Float32bits(*word)&^((1<<width-1)<<shift) | bits<<shift)
	}
	switch f.Precision {
	case BFloat16:
		insert(toBFloat16(value), 16)
	case Int8:
		level := float32(math.FMA(float64(value), float64(f.scale), float64(f.Zero)))
		insert(uint32(uint8(int(math.RoundToEven(float64(min(max(level, f.lowest()), f.lowest()+255)))))), 8)
	default:
		*word = value
	}
}

// toBFloat16 rounds to the nearest, and ties to even.
func toBFloat16(value float32) uint32 {
	word := math.Float32bits(value)
	return (word + 0x7fff + word>>16&1) >> 16
}
