// A vision transformer's sequence, [N,H,W,C] -> [N,1,prefix+H*W,C]: the patches plus a table, [prefix+H*W,C],
// that has the leading tokens and the resampled position embedding.

package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/conv"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitTokens) }

func emitTokens(e *emitter, l *layer, op graph.Tokens, in []*value) *value {
	x, out, depth := in[0], e.NewTensor(l.shape, plan.FP32), e.Depth(l.shape.C)
	table, prefix := newTokenTable(e, op, x.shape), op.Prefix()*depth
	learns := e.Training && slices.ContainsFunc(op.Params(), (*graph.Param).Learns)
	if learns {
		e.Serial("position embedding", table.fill)
	} else if e.Err == nil {
		e.Team.Each(1, func(w *plan.Worker, _ int) { table.fill(w) })
	}
	// patchesOf is the view of an image's sequence that has the shape of its patches.
	patchesOf := func(w *plan.Worker, tokens *plan.Tensor, image int) (kernel.View, plan.Region) {
		at := plan.Block{Image: image, Images: 1, Rows: x.shape.H}.Region(x.shape, depth, 1)
		return plan.Contiguous(sequence(w, tokens, image)[prefix:], at.Extent), at
	}
	e.Add(&plan.Step{Algorithm: "tokens", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
		patches, at := patchesOf(w, out, image)
		w.ReadInto(patches, x.Lazy, at)
		clear(sequence(w, out, image)[:prefix])
		w.Combine(kernel.Add, sequence(w, out, image), table.values)
	}}, x.Lazy, out)
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		whole := e.Store(dy, l.shape, plan.FP32)
		if learns {
			e.Serial("position embedding gradient", func(w *plan.Worker) {
				sum := w.Take(len(table.values))
				clear(sum)
				for image := range w.Images {
					w.Combine(kernel.Add, sum, sequence(w, whole, image))
				}
				table.setGradients(w, sum)
			}, whole)
		}
		x.addGradient(func() plan.Lazy {
			dx := e.NewTensor(x.shape, plan.FP32)
			e.Add(&plan.Step{Algorithm: "tokens", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
				patches, at := patchesOf(w, whole, image)
				plan.CopyChannels(dx.View(w, at), patches, at.Extent, depth)
			}}, whole, dx)
			return dx
		})
	}}
}

// sequence is one image's values in a float32 tensor of one row.
func sequence(w *plan.Worker, t *plan.Tensor, image int) []float32 {
	return t.View(w, plan.Region{Row: image}).Data[:t.Shape.W*t.Depth]
}

// paddedRows is the layout of a matrix whose rows are padded like a tensor's pixels.
type paddedRows struct{ rows, channels, depth int }

func (p paddedRows) Size() int { return p.rows * p.depth }

func (p paddedRows) Pack(packed, plain []float32) {
	for row := range p.rows {
		copy(packed[row*p.depth:][:p.channels], plain[row*p.channels:])
	}
}

func (p paddedRows) Unpack(plain, packed []float32) {
	for row := range p.rows {
		copy(plain[row*p.channels:][:p.channels], packed[row*p.depth:])
	}
}

// tokenTable is what the layer adds to every image.
type tokenTable struct {
	values           []float32
	position         *parameter
	leading          []*parameter // the class token and the registers
	prefix, embedded int          // values before those of the patches, in the table and in position
	resampling       *gridResampling
}

func newTokenTable(e *emitter, op graph.Tokens, patches graph.Shape) *tokenTable {
	depth := e.Depth(patches.C)
	t := &tokenTable{prefix: op.Prefix() * depth, embedded: op.EmbeddedPrefix() * depth, resampling: newGridResampling(e.Builder, op, patches)}
	t.values = plan.Allocate(t.prefix + patches.H*patches.W*depth)
	e.FixedValues += len(t.values)
	for _, param := range op.Params() {
		if p := e.packedParameter(param, paddedRows{param.Dims[1], patches.C, depth}); param == op.Position {
			t.position = p
		} else {
			t.leading = append(t.leading, p)
		}
	}
	return t
}

func (t *tokenTable) fill(w *plan.Worker) {
	rest, position := t.values, t.position.weights()
	for _, p := range t.leading {
		rest = rest[copy(rest, p.weights()):]
	}
	w.Combine(kernel.Add, t.values[:t.embedded], position)
	t.resampling.apply(w, rest, position[t.embedded:], t.resampling.rows, t.resampling.columns)
}

// setGradients takes the gradient by the table.
func (t *tokenTable) setGradients(w *plan.Worker, gradient []float32) {
	rest := gradient
	for _, p := range t.leading {
		copy(p.gradient(), rest)
		rest = rest[len(p.weights()):]
	}
	if to := t.position.gradient(); to != nil {
		copy(to[:t.embedded], gradient)
		t.resampling.apply(w, to[t.embedded:], rest, t.resampling.rows.transposed(), t.resampling.columns.transposed())
	}
}

// gridResampling is a separable interpolation, as a matrix for each axis. Their transposes give its gradient.
type gridResampling struct {
	rows, columns leftMatrix
	pixels        []int32 // offsets that are a pixel apart
	depth         int
}

func newGridResampling(b *plan.Builder, op graph.Tokens, patches graph.Shape) *gridResampling {
	rows, columns := op.Resampling(patches)
	matrix := func(data []float32, to, from int) leftMatrix {
		return leftMatrix{data, conv.Offsets(b, to, from), conv.Offsets(b, from, 1)}
	}
	r := &gridResampling{rows: matrix(rows, patches.H, op.Grid[0]), columns: matrix(columns, patches.W, op.Grid[1]), depth: b.Depth(patches.C)}
	r.pixels = conv.Offsets(b, max(patches.W, op.Grid[1]), r.depth)
	return r
}

// apply makes dst a row at a time: from src's rows, and then from that sum's pixels.
func (r *gridResampling) apply(w *plan.Worker, dst, src []float32, rows, columns leftMatrix) {
	width := len(columns.columns) * r.depth
	line := w.Take(width)
	for y := range rows.rows {
		rowMatrix{line, r.pixels, width, width}.setProduct(w, leftMatrix{rows.data, rows.rows[y : y+1], rows.columns}, rowMatrix{data: src, stride: width})
		rowMatrix{dst, r.pixels, r.depth, r.depth}.from(y*len(columns.rows)).setProduct(w, columns, rowMatrix{data: line, stride: r.depth})
	}
}
