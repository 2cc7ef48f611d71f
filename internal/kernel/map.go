// Elementwise operations, per-channel reductions and pooling on a channels-last window:
// [H,W,C] -> [H,W,C], or -> [C] for the reductions.

package kernel

import (
	"math"
	"slices"
)

// View is a window on a channels-last tensor: value c of pixel x in row y is Data[y·Row+x·Pixel+c].
type View struct {
	Data       []float32
	Pixel, Row int
	// Only a [Map] takes narrow views, and not the one that its Taps point into. Strides still count four bytes.
	// Bytes are read by Copy alone, and not written by Backprop.
	Format
}

// From is the view that starts at the given row, pixel and channel of v.
func (v View) From(row, pixel, channel int) View {
	v.Data = v.Data[row*v.Row+pixel*v.Pixel+channel>>v.Precision:]
	return v
}

// cell is one value of a view.
type cell struct {
	*View
	pixel, channel int // the first is an offset
}

func (c cell) get() float32      { return c.Format.get(c.Data[c.pixel:], c.channel) }
func (c cell) set(value float32) { c.Format.set(c.Data[c.pixel:], c.channel, value) }

func (c cell) tap(offset int32) *float32 { return &c.Data[c.pixel+c.channel+int(offset)] }

// Extent is the size of a window.
type Extent struct{ Rows, Pixels, Channels int }

// Map holds the arguments of a routine that visits each value of a window. Out may be X or Y.
type Map struct {
	Extent
	Out, X, Y View

	Scale, Shift, A, B, C []float32 // a value for each channel
	Sum1, Sum2            []float32 // for each channel; added to
	Taps                  []int32   // offsets of the pixels under a pool's window
	Value                 float32

	groups            int // of pixels in a row
	firstGroup, group int // pixels in the first, and in each of the others
	ahead             int // how many values ahead to prefetch
}

// MapOp names a routine for [Set.Map].
type MapOp int

// The routines, in the order of the generator's list.
const (
	Fill        MapOp = iota // Out = Value
	Copy                     // Out = X
	Add                      // Out = X + Y
	Multiply                 // Out = X · Y
	Moments                  // Sum1 += X-C; Sum2 += (X-C)²
	Max                      // Out = the largest X[tap]
	ArgMax                   // Max, and Y = the number of the first such tap
	Sum                      // Out = Value · Σ X[tap]
	MaxBackward              // Out[tap number Y] += X
	SumBackward              // Out[each tap] += Value · X
	Exp                      // Out = exp(X-C), held between 2⁻⁴⁰ and 2⁴⁰; Sum1 += Out
	MapOps                   // their number
)

// ActivatedOp names a routine for [Set.Activated].
type ActivatedOp int

// The routines, for an activation f and with z = Scale·X + Shift. Between them they are a batch
// norm and its activation, forward and backward.
const (
	Activate     ActivatedOp = iota // Out = f(z)
	Reduce                          // Sum1 += Y·f'(z); Sum2 += Y·f'(z)·(X-C)
	Backprop                        // Out = A·Y·f'(z) + B·X + C
	ActivatedOps                    // their number
)

// Map runs op over a window.
func (s *Set) Map(op MapOp, m *Map) { s.run(&s.routines.Maps[op], m) }

// Activated runs op with the activation f over a window.
func (s *Set) Activated(op ActivatedOp, f Activation, m *Map) { s.run(&s.routines.Activated[op][f], m) }

// MapRoutines is one operation, by the precisions of Out, X and Y.
type MapRoutines [2 * stored * stored]func(*Map)

func (s *Set) run(routines *MapRoutines, m *Map) {
	if m.Rows <= 0 || m.Pixels <= 0 || m.Channels <= 0 {
		return
	}
	const page, least = 1024, 4 // values; pixels
	m.firstGroup, m.groups = m.Pixels, 1
	if m.Pixels*m.Channels > page && m.Channels > s.Lanes {
		m.group = max(page/m.Channels, least)
		m.firstGroup, m.groups = (m.Pixels-1)%m.group+1, (m.Pixels-1)/m.group+1
	}
	m.ahead = max(m.group*m.X.Pixel<<m.X.Precision, 2*page)
	routines[m.Out.Precision+stored*(m.X.Precision+stored*m.Y.Precision)](onStack(m))
}

// twin makes a routine of a function that handles channel c of a pixel of Out, X and Y.
func twin(visit func(m *Map, c int, out, x, y cell)) MapRoutines {
	routine := func(m *Map) {
		for row := range m.Rows {
			for pixel := range m.Pixels {
				out, x, y := row*m.Out.Row+pixel*m.Out.Pixel, row*m.X.Row+pixel*m.X.Pixel, row*m.Y.Row+pixel*m.Y.Pixel
				for c := range m.Channels {
					visit(m, c, cell{&m.Out, out, c}, cell{&m.X, x, c}, cell{&m.Y, y, c})
				}
			}
		}
	}
	return MapRoutines(slices.Repeat([]func(*Map){routine}, len(MapRoutines{})))
}

func (s *Set) addMapTwins() {
	s.routines.Maps = [MapOps]MapRoutines{
		Fill:     twin(func(m *Map, _ int, out, _, _ cell) { out.set(m.Value) }),
		Copy:     twin(func(_ *Map, _ int, out, x, _ cell) { out.set(x.get()) }),
		Add:      twin(func(_ *Map, _ int, out, x, y cell) { out.set(x.get() + y.get()) }),
		Multiply: twin(func(_ *Map, _ int, out, x, y cell) { out.set(x.get() * y.get()) }),
		Moments: twin(func(m *Map, c int, _, x, _ cell) {
			centred := x.get() - m.C[c]
			m.Sum1[c] += centred
			m.Sum2[c] += centred * centred
		}),
		Max: twin(func(m *Map, _ int, out, x, _ cell) {
			value, _ := m.largest(x)
			out.set(value)
		}),
		ArgMax: twin(func(m *Map, _ int, out, x, y cell) {
			value, number := m.largest(x)
			out.set(value)
			y.set(number)
		}),
		Sum: twin(func(m *Map, _ int, out, x, _ cell) {
			var sum float32
			for _, tap := range m.Taps {
				sum += *x.tap(tap)
			}
			out.set(m.Value * sum)
		}),
		MaxBackward: twin(func(m *Map, _ int, out, x, y cell) { *out.tap(m.Taps[int(y.get())]) += x.get() }),
		SumBackward: twin(func(m *Map, _ int, out, x, _ cell) {
			for _, tap := range m.Taps {
				*out.tap(tap) += m.Value * x.get()
			}
		}),
		Exp: twin(func(m *Map, c int, out, x, _ cell) {
			power := float32(min(max(math.Exp(float64(x.get()-m.C[c])), 0x1p-40), 0x1p40))
			m.Sum1[c] += power
			out.set(power)
		}),
	}
	for f := range Activations {
		s.routines.Activated[Activate][f] = twin(func(m *Map, c int, out, x, _ cell) {
			out.set(f.value(m.Scale[c]*x.get() + m.Shift[c]))
		})
		s.routines.Activated[Reduce][f] = twin(func(m *Map, c int, _, x, y cell) {
			gradient := y.get() * f.slope(m.Scale[c]*x.get()+m.Shift[c])
			m.Sum1[c] += gradient
			m.Sum2[c] += gradient * (x.get() - m.C[c])
		})
		s.routines.Activated[Backprop][f] = twin(func(m *Map, c int, out, x, y cell) {
			gradient := y.get() * f.slope(m.Scale[c]*x.get()+m.Shift[c])
			out.set(m.A[c]*gradient + m.B[c]*x.get() + m.C[c])
		})
	}
}

func (m *Map) largest(x cell) (value, number float32) {
	value = float32(math.Inf(-1))
	for i, tap := range m.Taps {
		candidate := *x.tap(tap)
		if candidate > value {
			number = float32(i)
		}
		value = max(value, candidate)
	}
	return value, number
}
