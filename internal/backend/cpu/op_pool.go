// Max and average pooling, [N,H,W,C] -> [N,OH,OW,C]. The gradient is lazy.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() {
	register(emitMaxPool)
	register(emitAvgPool)
}

func emitMaxPool(e *emitter, l *layer, op graph.MaxPool, in []*value) *value {
	p := newPool(op.Window, in[0], l.shape)
	p.forward, p.backward, p.tile.Padding = kernel.Max, kernel.MaxBackward, float32(math.Inf(-1))
	if in[0].learns {
		const exact = 256 // whole numbers in bf16
		format := l.format
		if op.Kernel[0]*op.Kernel[1] > exact {
			format = plan.FP32
		}
		p.forward, p.indices = kernel.ArgMax, e.NewTensor(l.shape, format)
	}
	return p.emit(e.Builder, in[0], l.format)
}

// emitFusedMaxPool emits the pool that ends a layer, on x.
func emitFusedMaxPool(e *emitter, l *layer, x *value) *value {
	e.Name = l.maxPool.Name
	return emitMaxPool(e, l, l.maxPool.Op.(graph.MaxPool), []*value{x})
}

func emitAvgPool(e *emitter, l *layer, op graph.AvgPool, in []*value) *value {
	p := newPool(op.Window, in[0], l.shape)
	p.forward, p.backward, p.countPadding = kernel.Sum, kernel.SumBackward, op.CountPadding
	p.clipped = p.counted(0, 0)*p.counted(1, 0)*p.counted(0, l.shape.H-1)*p.counted(1, l.shape.W-1) != 1
	if p.clipped { // the edges are corrected in float32
		return p.emit(e.Builder, in[0], plan.FP32)
	}
	return p.emit(e.Builder, in[0], l.format)
}

// pool is a pool of either kind.
type pool struct {
	graph.Window
	forward, backward kernel.MapOp
	in, out           graph.Shape
	tile              *plan.InputTile
	indices           *plan.Tensor // for a max pool with a gradient: the number of the tap that each output took
	countPadding      bool
	clipped           bool // some windows average fewer pixels than the kernel has
}

func newPool(w graph.Window, x *value, out graph.Shape) *pool {
	return &pool{Window: w, in: x.shape, out: out, tile: plan.TileUnder(w, x.Lazy, x.shape, out)}
}

func (p *pool) emit(b *plan.Builder, x *value, format kernel.Format) *value {
	tile, out := p.tile, b.NewTensor(p.out, format)
	touches := []plan.Lazy{x.Lazy, out}
	if p.indices != nil {
		touches = append(touches, p.indices)
	}
	room := plan.CacheValues / 4
	if plan.IsInlined(x.Lazy) {
		room = plan.CacheValues // the rows that two blocks share are computed twice
	}
	tile.Blocks = b.Cut(p.out.H, 4096/tile.RowValues(out.Depth), room/tile.RowValues(out.Depth))
	together := 1
	if tile.Pitch() == p.out.H*p.Stride[0] { // the windows run on evenly from one image into the next
		together = tile.Images
	}
	b.Add(&plan.Step{Algorithm: "pool", Tasks: tile.Count, Run: func(w *plan.Worker, task int) {
		block := tile.At(task, w.Images)
		for i := 0; i < block.Images; i += together {
			w.Release(0)
			part := block
			part.Image, part.Images = block.Image+i, min(together, block.Images-i)
			at, staged := part.Region(p.out, out.Depth, 1), tile.StageStrided(w, part, out.Depth)
			args := p.arguments(w, at)
			args.Out = out.View(w, at)
			args.X, args.Taps = p.windows(w, staged)
			w.Map(p.forward, &args)
			p.correctEdges(args.Out, at)
		}
	}}, touches...)
	return &value{Lazy: out, back: func(dy plan.Lazy) { x.addGradient(func() plan.Lazy { return &poolGradient{p, dy} }) }}
}

// arguments is what the forward and backward kernels share for a region of the output.
func (p *pool) arguments(w *plan.Worker, at plan.Region) kernel.Map {
	args := kernel.Map{Extent: at.Extent, Value: 1 / float32(p.Kernel[0]*p.Kernel[1])}
	if p.indices != nil {
		args.Y = p.indices.View(w, at)
	}
	return args
}

// windows turns a view of the padded input into one of the windows' corners, and gives their taps.
func (p *pool) windows(w *plan.Worker, v kernel.View) (kernel.View, []int32) {
	w.Taps = w.Taps[:0]
	for y := range p.Kernel[0] {
		for x := range p.Kernel[1] {
			w.Taps = append(w.Taps, int32(y*v.Row+x*v.Pixel))
		}
	}
	return kernel.View{Data: v.Data, Pixel: v.Pixel * p.Stride[1], Row: v.Row * p.Stride[0]}, w.Taps
}

// counted is the part of the i-th window along an axis that counts in its average.
func (p *pool) counted(axis, i int) float32 {
	first, end := 0, [2]int{p.in.H, p.in.W}[axis]
	if p.countPadding {
		first, end = -p.Before[axis], end+p.After[axis]
	}
	start := i*p.Stride[axis] - p.Before[axis]
	return float32(min(start+p.Kernel[axis], end)-max(start, first)) / float32(p.Kernel[axis])
}

// correctEdges scales up the averages, or their gradients, of windows that hang over the edge.
func (p *pool) correctEdges(v kernel.View, at plan.Region) {
	for row := 0; row < at.Rows && p.clipped; row++ {
		vertical := p.counted(0, (at.Row+row)%p.out.H)
		for pixel := range at.Pixels {
			if counted := vertical * p.counted(1, pixel); counted != 1 {
				values := v.From(row, pixel, 0).Data[:at.Channels]
				for c := range values {
					values[c] /= counted
				}
			}
		}
	}
}
