package kernel

import "encoding/binary"

// WeightBits is the precision of a [Weighing]'s weights: a byte times a weight, with overshoot, fits 32 bits.
const WeightBits = 22

// Weighing holds the arguments of the routine that resizes pictures:
//
//	Out[x] = Σₖ Weights[k] · In[k·Stride+x] / 2^WeightBits, rounded and clamped to a byte
//
// Its strides count bytes. There must be a weight, and the sum must lie between -256 and 767.
type Weighing struct {
	Out, In []uint8
	Weights []int32
	Stride  int
}

// Weigh computes w, for any length of Out. Every set gives the same bytes.
func (s *Set) Weigh(w *Weighing) {
	columns := len(w.Out)
	_ = w.In[(len(w.Weights)-1)*w.Stride+columns-1]
	if s.weigh == nil || columns < s.Lanes {
		weighTwin(w)
		return
	}
	whole, last := *w, *w // The last vector may overlap the one before it.
	whole.Out, last.Out, last.In = w.Out[:columns/s.Lanes*s.Lanes], w.Out[columns-s.Lanes:], w.In[columns-s.Lanes:]
	s.weigh(onStack(&whole))
	s.weigh(onStack(&last))
}

// sumBias rounds a weighted sum and lifts it by 256, so that undershoot never borrows from the next lane.
const sumBias = 256<<WeightBits + 1<<(WeightBits-1)

func lowLane(sums uint64) uint8  { return uint8(min(max(int(uint32(sums)>>WeightBits)-256, 0), 255)) }
func highLane(sums uint64) uint8 { return lowLane(sums >> 32) }

// weighTwin also serves NEON. It sums eight columns with four multiplications a row: each word has
// two 32-bit lanes, for columns k and k+4.
func weighTwin(w *Weighing) {
	const lanes = 1<<32 + 1
	x := 0
	for ; x+8 <= len(w.Out); x += 8 {
		var a, b, c, d uint64 = sumBias * lanes, sumBias * lanes, sumBias * lanes, sumBias * lanes
		for k, weight := range w.Weights {
			eight, factor := binary.LittleEndian.Uint64(w.In[k*w.Stride+x:]), uint64(weight)
			a += (eight & (0xff * lanes)) * factor
			b += (eight >> 8 & (0xff * lanes)) * factor
			c += (eight >> 16 & (0xff * lanes)) * factor
			d += (eight >> 24 & (0xff * lanes)) * factor
		}
		*(*[8]uint8)(w.Out[x:]) = [8]uint8{lowLane(a), lowLane(b), lowLane(c), lowLane(d), highLane(a), highLane(b), highLane(c), highLane(d)}
	}
	for ; x < len(w.Out); x++ {
		total := uint64(sumBias)
		for k, weight := range w.Weights {
			total += uint64(w.In[k*w.Stride+x]) * uint64(weight)
		}
		w.Out[x] = lowLane(total)
	}
}
