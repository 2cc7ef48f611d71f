// One pass of separable resampling, in fixed point: [K] weights x [K,W] bytes -> [W] bytes.

package kernel

import "encoding/binary"

// WeightBits is the precision of a [Resample]'s weights: a byte times a weight, with overshoot, fits 32 bits.
const WeightBits = 22

// Resample holds the arguments of [Set.ResampleRow]:
//
//	Out[x] = Σₖ Weights[k] · In[k·Stride+x] / 2^WeightBits, rounded and clamped to a byte
//
// Its strides count bytes. There must be a weight, and the sum must lie between -256 and 767.
type Resample struct {
	Out, In []uint8
	Weights []int32
	Stride  int
}

// ResampleRow computes r, for any length of Out. Every set gives the same bytes.
func (s *Set) ResampleRow(r *Resample) {
	columns := len(r.Out)
	_ = r.In[(len(r.Weights)-1)*r.Stride+columns-1]
	if s.routines.Resample == nil || columns < s.Lanes {
		resampleTwin(r)
		return
	}
	part := *r
	part.Out = r.Out[:columns/s.Lanes*s.Lanes]
	s.routines.Resample(onStack(&part))
	if len(part.Out) < columns { // one more vector, which overlaps the one before it
		part.Out, part.In = r.Out[columns-s.Lanes:], r.In[columns-s.Lanes:]
		s.routines.Resample(onStack(&part))
	}
}

// sumBias rounds a weighted sum and lifts it by 256, so that undershoot never borrows from the next lane.
const sumBias = 256<<WeightBits + 1<<(WeightBits-1)

func lowLane(sums uint64) uint8  { return uint8(min(max(int(uint32(sums)>>WeightBits)-256, 0), 255)) }
func highLane(sums uint64) uint8 { return lowLane(sums >> 32) }

// resampleTwin also serves NEON. It sums eight columns with four multiplications a row: each word has
// two 32-bit lanes, for columns k and k+4.
func resampleTwin(r *Resample) {
	const lanes = 1<<32 + 1
	x := 0
	for ; x+8 <= len(r.Out); x += 8 {
		var a, b, c, d uint64 = sumBias * lanes, sumBias * lanes, sumBias * lanes, sumBias * lanes
		for k, weight := range r.Weights {
			eight, factor := binary.LittleEndian.Uint64(r.In[k*r.Stride+x:]), uint64(weight)
			a += (eight & (0xff * lanes)) * factor
			b += (eight >> 8 & (0xff * lanes)) * factor
			c += (eight >> 16 & (0xff * lanes)) * factor
			d += (eight >> 24 & (0xff * lanes)) * factor
		}
		*(*[8]uint8)(r.Out[x:]) = [8]uint8{lowLane(a), lowLane(b), lowLane(c), lowLane(d), highLane(a), highLane(b), highLane(c), highLane(d)}
	}
	for ; x < len(r.Out); x++ {
		total := uint64(sumBias)
		for k, weight := range r.Weights {
			total += uint64(r.In[k*r.Stride+x]) * uint64(weight)
		}
		r.Out[x] = lowLane(total)
	}
}
