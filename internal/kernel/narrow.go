package kernel

import (
	"math"
	"math/bits"
)

// Precision is the type of a product's operands. Narrow ones are packed into the four bytes of a
// float32, so that a step in a product's depth takes two or four neighbouring terms.
type Precision int

// The precisions.
const (
	Float32  Precision = iota
	BFloat16           // summed in float32
	Int8               // A is unsigned and B signed; summed in int32, and then multiplied by Scale
	precisions
)

// Terms is the number of operands in four bytes.
func (p Precision) Terms() int { return 1 << p }

// Has reports whether the processor multiplies in a precision.
func (s *Set) Has(p Precision) bool { return s.gemm[p] != nil }

// Conversion holds the arguments of a routine that narrows X, which is whole vectors, into Out.
type Conversion struct {
	Out, X, Y    []float32
	Scale, Shift float32
	Present      int // for Spread: a bit for each lane
	step         int // the number of those bits
}

// Narrow packs X in order: as bfloat16, or as Scale·X + Shift rounded into unsigned bytes.
func (s *Set) Narrow(p Precision, c *Conversion) { c.run(s.narrow[p]) }

// Spread is Narrow for an X that holds only the lanes of each vector that are Present. The others are zero.
func (s *Set) Spread(p Precision, c *Conversion) {
	c.step = bits.OnesCount(uint(c.Present))
	c.run(s.spread[p])
}

// Pair packs each X with the Y in the same place, as bfloat16.
func (s *Set) Pair(c *Conversion) { c.run(s.pair) }

func (c *Conversion) run(routine func(*Conversion)) {
	if len(c.X) > 0 {
		routine(onStack(c))
	}
}

// toBFloat16 rounds to the nearest, and ties to even.
func toBFloat16(value float32) uint32 {
	word := math.Float32bits(value)
	return (word + 0x7fff + word>>16&1) >> 16
}

func (s *Set) addConversionTwins() {
	pair := func(low, high float32) float32 { return math.Float32frombits(toBFloat16(low) | toBFloat16(high)<<16) }
	s.pair = func(c *Conversion) {
		for i, x := range c.X {
			c.Out[i] = pair(x, c.Y[i])
		}
	}
	s.narrow[BFloat16] = func(c *Conversion) {
		for i := range len(c.X) / 2 {
			c.Out[i] = pair(c.X[2*i], c.X[2*i+1])
		}
	}
	s.narrow[Int8] = func(c *Conversion) {
		for i := range len(c.X) / 4 {
			var bytes uint32
			for j, x := range c.X[4*i:][:4] {
				level := float32(math.FMA(float64(x), float64(c.Scale), float64(c.Shift)))
				bytes |= uint32(math.RoundToEven(float64(min(max(level, 0), 255)))) << (8 * j)
			}
			c.Out[i] = math.Float32frombits(bytes)
		}
	}
	for p, narrow := range s.narrow {
		s.spread[p] = func(c *Conversion) {
			var vector [16]float32
			for x, out := c.X, c.Out; len(x) > 0; out = out[s.Lanes/Precision(p).Terms():] {
				for lane := range s.Lanes {
					if c.Present>>lane&1 == 1 {
						vector[lane], x = x[0], x[1:]
					}
				}
				narrow(onStack(&Conversion{Out: out, X: onStack(&vector)[:s.Lanes], Scale: c.Scale, Shift: c.Shift}))
			}
		}
	}
}

// narrowSum is one sum of a product of packed operands, which start at a and b.
func (g *Gemm) narrowSum(a, b, column int) float32 {
	var sum float32
	var whole int32
	for k, offset := range g.Depth {
		x, y := math.Float32bits(g.A[a+int(offset)]), math.Float32bits(g.B[b+k*g.StrideB])
		if g.Precision == BFloat16 {
			sum += math.Float32frombits(x>>16<<16)*math.Float32frombits(y>>16<<16) + math.Float32frombits(x<<16)*math.Float32frombits(y<<16)
			continue
		}
		for shift := 0; shift < 32; shift += 8 {
			whole += int32(uint8(x>>shift)) * int32(int8(y>>shift))
		}
	}
	if g.Precision == Int8 {
		return float32(whole) * g.Scale[column]
	}
	return sum
}
