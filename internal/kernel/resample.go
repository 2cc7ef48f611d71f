// One pass of separable resampling, in fixed point: [H,K] weights x [rows,W] bytes -> [H,W] bytes.

package kernel

import "encoding/binary"

// WeightBits is the precision of a [Resample]'s weights: a byte times a weight, with overshoot, fits 32 bits.
const WeightBits = 22

// VectorBytes is the length of the shortest row of pixels that assembly takes. Shorter ones are left to the twins.
const VectorBytes = 32

// Resample holds the arguments of [Set.Resample]:
//
//	Out[y·OutStride+x] = Σₖ Weights[y·Taps+k] · In[(Firsts[y]+k)·InStride+x] / 2^WeightBits
//
// Its strides count bytes. The sum must lie between -256 and 511, and is rounded and clamped to a byte.
type Resample struct {
	Out, In             []uint8
	OutStride, InStride int
	Firsts, Weights     []int32
	Taps, Columns       int
}

// Resample filters down each column. Every set gives the same bytes.
func (s *Set) Resample(r *Resample) {
	var last uint32 // A negative entry becomes a large one.
	for _, first := range r.Firsts {
		last = max(last, uint32(first))
	}
	checkRows(r.In, int(last)+r.Taps, r.Columns, r.InStride)
	checkRows(r.Out, len(r.Firsts), r.Columns, r.OutStride)
	_ = r.Weights[len(r.Firsts)*r.Taps-1]
	if s.routines.Resample == nil || r.Columns < VectorBytes {
		resampleTwin(r)
		return
	}
	s.routines.Resample(onStack(r))
}

// checkRows panics unless pix holds so many rows, and at least one: these sizes come from image files.
func checkRows(pix []uint8, rows, columns, stride int) {
	if rows < 1 || columns < 1 || stride < 0 || (rows-1)*stride+columns > len(pix) {
		panic("kernel: rows of pixels reach beyond their buffer")
	}
}

// sumBias rounds a weighted sum and lifts it by 256, so that undershoot never borrows from the next lane.
const sumBias = 256<<WeightBits + 1<<(WeightBits-1)

func lowLane(sums uint64) uint8  { return clampedLevel(int(uint32(sums) >> WeightBits)) }
func highLane(sums uint64) uint8 { return lowLane(sums >> 32) }

func resampleTwin(r *Resample) {
	for y, first := range r.Firsts {
		resampleRow(r.Out[y*r.OutStride:][:r.Columns], r.In[int(first)*r.InStride:], r.Weights[y*r.Taps:][:r.Taps], r.InStride)
	}
}

// resampleRow sums eight columns with four multiplications a row: each word has two 32-bit lanes, for columns k and k+4.
func resampleRow(out, in []uint8, weights []int32, stride int) {
	const lanes = 1<<32 + 1
	x := 0
	for ; x+8 <= len(out); x += 8 {
		var a, b, c, d uint64 = sumBias * lanes, sumBias * lanes, sumBias * lanes, sumBias * lanes
		for k, weight := range weights {
			eight, factor := binary.LittleEndian.Uint64(in[k*stride+x:]), uint64(weight)
			a += (eight & (0xff * lanes)) * factor
			b += (eight >> 8 & (0xff * lanes)) * factor
			c += (eight >> 16 & (0xff * lanes)) * factor
			d += (eight >> 24 & (0xff * lanes)) * factor
		}
		o := (*[8]uint8)(out[x:])
		o[0], o[1], o[2], o[3] = lowLane(a), lowLane(b), lowLane(c), lowLane(d)
		o[4], o[5], o[6], o[7] = highLane(a), highLane(b), highLane(c), highLane(d)
	}
	for ; x < len(out); x++ {
		total := uint64(sumBias)
		for k, weight := range weights {
			total += uint64(in[k*stride+x]) * uint64(weight)
		}
		out[x] = lowLane(total)
	}
}
