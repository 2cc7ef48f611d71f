// Fused multi-head attention, [N,H,W,3C] -> [N,H,W,C], among the H*W tokens.
//
// A task takes one head of one image, and a panel of its queries at a time, so the attention matrix
// never leaves the cache; the backward pass computes it again. A panel is held transposed, [keys,queries].
// The softmax then runs down its columns, with a query in each lane and no sums across a vector.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/conv"
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitAttention) }

// attention is what the tasks of one layer share.
type attention struct {
	heads, tokens, size int // size is the channels of a head
	depth               int // size in whole vectors
	panels              int
	scale               float32

	tokenRows, panelRows, consecutive []int32   // offsets that are depth, a panel's width, and one apart
	identity                          rowMatrix // [lanes,lanes], times scale
	zeros                             []float32 // a panel's width
}

func emitAttention(e *emitter, l *layer, op graph.Attention, in []*value) *value {
	x, a := in[0], newAttention(e.Builder, op, l.shape)
	products := float64(a.tokens) * float64(a.tokens) * float64(l.shape.C)
	qkv, out := e.Store(x.Lazy, x.shape, plan.FP32), e.NewTensor(l.shape, plan.FP32)
	parts := min(ints.CeilDiv(e.TasksWanted(), e.Batch*a.heads), a.panels) // of a head's queries
	e.Add(&plan.Step{
		Algorithm: "attention", Products: 2 * products, Tasks: func(images int) int { return images * a.heads * parts },
		Run: func(w *plan.Worker, task int) {
			first, end := ints.Share(a.panels, parts, task%parts)
			head{a, w, task / parts / a.heads, task / parts % a.heads}.forward(out, qkv, first, end)
		},
	}, qkv, out)
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy {
			// If x is in bf16, it is widened again, and no wide copy waits for this pass.
			qkv, dOut, dx := e.Store(x.Lazy, x.shape, plan.FP32), e.Store(dy, l.shape, plan.FP32), e.NewTensor(x.shape, plan.FP32)
			e.Add(&plan.Step{
				Algorithm: "attention", Products: 5 * products, Tasks: func(images int) int { return images * a.heads },
				Run: func(w *plan.Worker, task int) { head{a, w, task / a.heads, task % a.heads}.backward(dx, qkv, dOut) },
			}, qkv, dOut, dx)
			return dx
		})
	}}
}

func newAttention(b *plan.Builder, op graph.Attention, out graph.Shape) *attention {
	tokens, size, lanes, widest := out.H*out.W, out.C/op.Heads, b.Kernels.Lanes, b.Kernels.MaxWidth()
	a := &attention{
		heads: op.Heads, tokens: tokens, size: size, depth: b.Depth(size), panels: ints.CeilDiv(tokens, widest), scale: op.Scale(out),
		tokenRows: conv.Offsets(b, tokens, b.Depth(size)), panelRows: conv.Offsets(b, max(tokens, size), widest),
		consecutive: conv.Offsets(b, max(widest, size), 1),
		identity:    rowMatrix{data: plan.Allocate(lanes * lanes), stride: lanes}, zeros: plan.Allocate(widest),
	}
	for i := range lanes {
		a.identity.data[i*lanes+i] = a.scale
	}
	return a
}

// head is one head of one image, in the hands of a worker.
type head struct {
	*attention
	w             *plan.Worker
	image, number int
}

// The thirds of the input's channels. The result has only the first.
const (
	queryPart = iota
	keyPart
	valuePart
)

// forward makes the results for the queries of some panels.
func (h head) forward(out, qkv *plan.Tensor, firstPanel, endPanel int) {
	q, k, v, result := h.load(qkv, queryPart), h.load(qkv, keyPart), h.load(qkv, valuePart), h.newMatrix()
	mark := h.w.Mark()
	for i := firstPanel; i < endPanel; i++ {
		h.w.Release(mark)
		first, count := h.queries(i)
		p := h.scores(k, q.from(first), count)
		h.softmax(p)
		result.setProduct(h.w, h.asLeft(p, count).transposed(), v)
		h.store(out, queryPart, result, first, count)
	}
}

// backward follows dV = Pᵀ·dO, dP = dO·Vᵀ, dS = P∘(dP - Σ P∘dP), dQ = dS·K and dK = dSᵀ·Q.
func (h head) backward(dx, qkv, dOut *plan.Tensor) {
	q, k, v, dO := h.load(qkv, queryPart), h.load(qkv, keyPart), h.load(qkv, valuePart), h.load(dOut, queryPart)
	dQ, dK, dV := h.newMatrix(), h.newMatrix(), h.newMatrix()
	clear(dK.data)
	clear(dV.data)
	mark := h.w.Mark()
	for i := range h.panels {
		h.w.Release(mark)
		first, count := h.queries(i)
		p, dS := h.scores(k, q.from(first), count), h.scores(v, dO.from(first), count) // dS so gets the scale that dQ and dK need
		h.softmax(p)
		h.softmaxGradient(dS, p)
		dV.addProduct(h.w, h.asLeft(p, count), dO.from(first))
		dK.addProduct(h.w, h.asLeft(dS, count), q.from(first))
		dQ.from(first).setProduct(h.w, h.asLeft(dS, count).transposed(), k)
	}
	for part, gradient := range [...]rowMatrix{dQ, dK, dV} {
		h.store(dx, part, gradient, 0, h.tokens)
	}
}

// queries gives the tokens of a panel. The panels' widths differ by a vector at most.
func (h head) queries(panel int) (first, count int) {
	first, end := ints.Share(ints.CeilDiv(h.tokens, h.w.Lanes), h.panels, panel)
	return first * h.w.Lanes, min(end*h.w.Lanes, h.tokens) - first*h.w.Lanes
}

// newMatrix is scratch for [tokens,depth].
func (h head) newMatrix() rowMatrix {
	return rowMatrix{h.w.Take(h.tokens * h.depth), h.tokenRows, h.depth, h.depth}
}

// newPanel is scratch for so many rows, with a column for each of count queries.
func (h head) newPanel(rows, count int) rowMatrix {
	return rowMatrix{h.w.Take(rows * h.w.MaxWidth()), h.panelRows, h.w.MaxWidth(), ints.RoundUp(count, h.w.Lanes)}
}

func (h head) asLeft(panel rowMatrix, count int) leftMatrix {
	return leftMatrix{panel.data, h.panelRows[:h.tokens], h.consecutive[:count]}
}

// view starts at the head's first channel in a part of a tensor.
func (h head) view(t *plan.Tensor, part int) kernel.View {
	return t.View(h.w, plan.Region{Row: h.image * t.Shape.H, Channel: (part*h.heads + h.number) * h.size})
}

// load copies the head's part of a tensor, whose tokens lie too far apart to share the cache well.
func (h head) load(t *plan.Tensor, part int) rowMatrix {
	m := h.newMatrix()
	if h.size != h.depth {
		clear(m.data)
	}
	plan.CopyChannels(kernel.View{Data: m.data, Pixel: h.depth}, h.view(t, part), kernel.Extent{Rows: 1, Pixels: h.tokens}, h.size)
	return m
}

// store copies the first rows of m to count tokens from first on. The last head clears the spare channels.
func (h head) store(t *plan.Tensor, part int, m rowMatrix, first, count int) {
	to := h.view(t, part).From(0, first, 0)
	plan.CopyChannels(to, kernel.View{Data: m.data, Pixel: h.depth}, kernel.Extent{Rows: 1, Pixels: count}, h.size)
	if (part*h.heads+h.number+1)*h.size == t.Shape.C {
		for token := range count {
			clear(to.Data[token*to.Pixel+h.size:][:t.Depth-t.Shape.C])
		}
	}
}

// scores is scale·keys·queriesᵀ for count queries. They are transposed by multiplying a vector of them
// at a time with the identity, which is several times as fast as moving single values.
func (h head) scores(keys, queries rowMatrix, count int) rowMatrix {
	transposed, scores, lanes := h.newPanel(h.size, count), h.newPanel(h.tokens, count), h.w.Lanes
	for first := 0; first < count; first += lanes {
		some := leftMatrix{queries.from(first).data, h.consecutive[:h.size], h.tokenRows[:min(count-first, lanes)]}
		rowMatrix{transposed.data[first:], transposed.rows, transposed.stride, lanes}.setProduct(h.w, some, h.identity)
	}
	scores.setProduct(h.w, leftMatrix{keys.data, h.tokenRows, h.consecutive[:h.size]}, transposed)
	return scores
}

// inPlace is the arguments of a kernel that rewrites a panel, with a key as a pixel and a query as a channel.
func (h head) inPlace(panel rowMatrix) kernel.Map {
	view := kernel.View{Data: panel.data, Pixel: panel.stride}
	return kernel.Map{Extent: kernel.Extent{Rows: 1, Pixels: h.tokens, Channels: panel.width}, Out: view, X: view}
}

// softmax works on each column of a panel.
func (h head) softmax(scores rowMatrix) {
	args, largest, sums := h.inPlace(scores), h.w.Take(scores.width), h.w.Take(scores.width)
	h.w.Map(kernel.Max, &kernel.Map{
		Extent: kernel.Extent{Rows: 1, Pixels: 1, Channels: scores.width}, Out: kernel.View{Data: largest}, X: args.X, Taps: h.panelRows[:h.tokens],
	})
	clear(sums)
	args.C, args.Sum1 = largest, sums
	h.w.Map(kernel.Exp, &args)
	for i, sum := range sums {
		sums[i] = 1 / sum
	}
	args.Scale, args.Shift = sums, h.zeros
	h.w.Activated(kernel.Activate, kernel.Identity, &args)
}

// softmaxGradient turns the gradient by the probabilities p into that by the scores.
func (h head) softmaxGradient(gradient, p rowMatrix) {
	args, sums := h.inPlace(gradient), h.w.Take(2*p.width)
	clear(sums)
	args.Y, args.Sum1, args.Sum2 = h.inPlace(p).X, sums[p.width:], sums[:p.width]
	args.Scale, args.Shift, args.C = h.zeros, h.zeros, h.zeros
	h.w.Activated(kernel.Reduce, kernel.Identity, &args)
	for i, mean := range args.Sum2 {
		args.Sum1[i], args.Sum2[i] = 1, -mean
	}
	args.Scale, args.Shift = args.Sum1, args.Sum2
	h.w.Activated(kernel.Activate, kernel.Identity, &args)
	h.w.Map(kernel.Multiply, &args)
}
