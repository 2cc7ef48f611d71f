// Transposing a matrix of bytes: [H,W] -> [W,H].

package kernel

import "encoding/binary"

// TransposeBlock is the side of the squares that assembly transposes. A smaller matrix is left to the twin.
const TransposeBlock = 16

// Transpose holds the arguments of [Set.Transpose]. Rows and Columns are those of In, and strides count bytes.
type Transpose struct {
	Out, In             []uint8
	OutStride, InStride int
	Rows, Columns       int
}

// Transpose sets Out[x·OutStride+y] to In[y·InStride+x].
func (s *Set) Transpose(t *Transpose) {
	checkRows(t.In, t.Rows, t.Columns, t.InStride)
	checkRows(t.Out, t.Columns, t.Rows, t.OutStride)
	if s.routines.Transpose == nil || min(t.Rows, t.Columns) < TransposeBlock {
		transposeTwin(t)
		return
	}
	s.routines.Transpose(onStack(t))
}

// transposeTwin takes four rows at a time, so that it stores words.
func transposeTwin(t *Transpose) {
	row := func(y int) []uint8 { return t.In[y*t.InStride:][:t.Columns] }
	out, stride, y := t.Out, t.OutStride, 0
	for ; y+4 <= t.Rows; y += 4 {
		a, b, c, d := row(y), row(y+1), row(y+2), row(y+3)
		for x := range a {
			binary.LittleEndian.PutUint32(out[x*stride+y:], uint32(a[x])|uint32(b[x])<<8|uint32(c[x])<<16|uint32(d[x])<<24)
		}
	}
	for ; y < t.Rows; y++ {
		for x, level := range row(y) {
			out[x*stride+y] = level
		}
	}
}
