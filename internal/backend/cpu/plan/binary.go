// Elementwise sums and products, [N,H,W,C] x [N,H,W,C] -> [N,H,W,C], and broadcasting, as lazy tensors.

package plan

import "github.com/cnn/cnn/internal/kernel"

type binary struct {
	op   kernel.MapOp
	x, y Lazy
}

// Sum is x + y.
func Sum(x, y Lazy) Lazy { return &binary{kernel.Add, x, y} }

// Product is x · y, value by value.
func Product(x, y Lazy) Lazy { return &binary{kernel.Multiply, x, y} }

func (b *binary) Read(w *Worker, at Region, spare kernel.View) kernel.View {
	mark := w.Mark()
	w.Map(b.op, &kernel.Map{Extent: at.Extent, Out: spare, X: w.readVia(spare, b.x, at), Y: w.Read(b.y, at)})
	w.Release(mark)
	return spare
}

func (b *binary) Buffers(list []*Buffer) []*Buffer { return b.y.Buffers(b.x.Buffers(list)) }

func (*binary) converts() {}

// ComputesSum reports whether reading x computes a [Sum].
func ComputesSum(x Lazy) bool {
	switch x := x.(type) {
	case *Pointwise:
		return ComputesSum(x.X)
	case *binary:
		return x.op == kernel.Add || ComputesSum(x.x) || ComputesSum(x.y)
	}
	return false
}

type broadcast struct {
	*Tensor
	height int
}

// Broadcast repeats each image's vector of float32 at all its pixels: [N,1,1,C] -> [N,height,W,C].
func Broadcast(vectors *Tensor, height int) Lazy { return &broadcast{vectors, height} }

func (b *broadcast) Read(w *Worker, at Region, spare kernel.View) kernel.View {
	for part := range at.ByImage(b.height) {
		vector := kernel.View{Data: b.View(w, Region{Row: part.Row / b.height, Channel: at.Channel}).Data}
		if part == at {
			return vector
		}
		w.Map(kernel.Copy, &kernel.Map{Extent: part.Extent, Out: spare.From(part.Row-at.Row, 0, 0), X: vector})
	}
	return spare
}
