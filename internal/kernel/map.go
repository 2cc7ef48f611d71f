package kernel

import "math"

// View is a window on a channels-last tensor: value c of pixel x in row y is Data[y·Row+x·Pixel+c].
type View struct {
	Data       []float32
	Pixel, Row int
}

// From is the view that starts at the given row, pixel and channel of v.
func (v View) From(row, pixel, channel int) View {
	v.Data = v.Data[row*v.Row+pixel*v.Pixel+channel:]
	return v
}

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
}

// MapOp names a routine for [Set.Map].
type MapOp int

// The routines, in the order of the generator's list.
const (
	Fill      MapOp = iota // Out = Value
	Copy                   // Out = X
	Add                    // Out = X + Y
	Multiply               // Out = X · Y
	Moments                // Sum1 += X-C; Sum2 += (X-C)²
	Max                    // Out = the largest X[tap]
	ArgMax                 // Max, and Y = the number of the first such tap
	Sum                    // Out = Value · Σ X[tap]
	SpreadMax              // Out[tap number Y] += X
	SpreadSum              // Out[each tap] += Value · X
	mapOps
)

// ActivatedOp names a routine for [Set.Activated].
type ActivatedOp int

// The routines, for an activation f and with z = Scale·X + Shift. Between them they are a batch
// norm and its activation, forward and backward.
const (
	Activate ActivatedOp = iota // Out = f(z)
	Reduce                      // Sum1 += Y·f'(z); Sum2 += Y·f'(z)·(X-C)
	Backprop                    // Out = A·Y·f'(z) + B·X + C
	activatedOps
)

// Map runs op over a window.
func (s *Set) Map(op MapOp, m *Map) { s.run(&s.maps[op], m) }

// Activated runs op with the activation f over a window.
func (s *Set) Activated(op ActivatedOp, f Activation, m *Map) { s.run(&s.activated[op][f], m) }

// mapRoutines is one operation, for pixels of one vector and of more.
type mapRoutines struct{ narrow, wide func(*Map) }

func (s *Set) run(routines *mapRoutines, m *Map) {
	switch {
	case m.Rows <= 0 || m.Pixels <= 0 || m.Channels <= 0:
	case m.Channels == s.Lanes:
		routines.narrow(onStack(m))
	default:
		routines.wide(onStack(m))
	}
}

// twin makes a routine of a function that handles channel c at three offsets into Out, X and Y.
func twin(visit func(m *Map, c, out, x, y int)) mapRoutines {
	routine := func(m *Map) {
		for row := range m.Rows {
			for pixel := range m.Pixels {
				out, x, y := row*m.Out.Row+pixel*m.Out.Pixel, row*m.X.Row+pixel*m.X.Pixel, row*m.Y.Row+pixel*m.Y.Pixel
				for c := range m.Channels {
					visit(m, c, out+c, x+c, y+c)
				}
			}
		}
	}
	return mapRoutines{routine, routine}
}

func (s *Set) addMapTwins() {
	s.maps = [mapOps]mapRoutines{
		Fill:     twin(func(m *Map, _, out, _, _ int) { m.Out.Data[out] = m.Value }),
		Copy:     twin(func(m *Map, _, out, x, _ int) { m.Out.Data[out] = m.X.Data[x] }),
		Add:      twin(func(m *Map, _, out, x, y int) { m.Out.Data[out] = m.X.Data[x] + m.Y.Data[y] }),
		Multiply: twin(func(m *Map, _, out, x, y int) { m.Out.Data[out] = m.X.Data[x] * m.Y.Data[y] }),
		Moments: twin(func(m *Map, c, _, x, _ int) {
			centred := m.X.Data[x] - m.C[c]
			m.Sum1[c] += centred
			m.Sum2[c] += centred * centred
		}),
		Max:    twin(func(m *Map, _, out, x, _ int) { m.Out.Data[out], _ = m.largest(x) }),
		ArgMax: twin(func(m *Map, _, out, x, y int) { m.Out.Data[out], m.Y.Data[y] = m.largest(x) }),
		Sum: twin(func(m *Map, _, out, x, _ int) {
			var sum float32
			for _, tap := range m.Taps {
				sum += m.X.Data[x+int(tap)]
			}
			m.Out.Data[out] = m.Value * sum
		}),
		SpreadMax: twin(func(m *Map, _, out, x, y int) { m.Out.Data[out+int(m.Taps[int(m.Y.Data[y])])] += m.X.Data[x] }),
		SpreadSum: twin(func(m *Map, _, out, x, _ int) {
			for _, tap := range m.Taps {
				m.Out.Data[out+int(tap)] += m.Value * m.X.Data[x]
			}
		}),
	}
	for f := range activations {
		s.activated[Activate][f] = twin(func(m *Map, c, out, x, _ int) {
			m.Out.Data[out] = f.value(m.Scale[c]*m.X.Data[x] + m.Shift[c])
		})
		s.activated[Reduce][f] = twin(func(m *Map, c, _, x, y int) {
			gradient := m.Y.Data[y] * f.slope(m.Scale[c]*m.X.Data[x]+m.Shift[c])
			m.Sum1[c] += gradient
			m.Sum2[c] += gradient * (m.X.Data[x] - m.C[c])
		})
		s.activated[Backprop][f] = twin(func(m *Map, c, out, x, y int) {
			gradient := m.Y.Data[y] * f.slope(m.Scale[c]*m.X.Data[x]+m.Shift[c])
			m.Out.Data[out] = m.A[c]*gradient + m.B[c]*m.X.Data[x] + m.C[c]
		})
	}
}

func (m *Map) largest(x int) (value, number float32) {
	value = float32(math.Inf(-1))
	for i, tap := range m.Taps {
		candidate := m.X.Data[x+int(tap)]
		if candidate > value {
			number = float32(i)
		}
		value = max(value, candidate)
	}
	return value, number
}
