package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// pool is a max or an average pool. As a source it is the gradient by its input.
type pool struct {
	graph.Window
	largest, countPadding bool
	in, out               graph.Shape
	winners               *tensor // for a max pool that learns: the number of the tap that each output took
	dy                    source
	band                  *band
	clipped               bool // some windows average fewer pixels than the kernel has
}

func (p *planner) pool(op *pool, x *value, shape graph.Shape) *value {
	op.in, op.out, op.band = x.shape, shape, bandUnder(op.Window, x.source, x.shape, shape)
	op.clipped = !op.largest && op.share(0, 0)*op.share(1, 0)*op.share(0, shape.H-1)*op.share(1, shape.W-1) != 1
	format, routine := p.resultFormat(shape, floats), kernel.Sum
	if op.clipped {
		format = floats
	}
	b, out := op.band, p.tensorOf(shape, format)
	touches := []source{x.source, out}
	if op.largest {
		routine, b.fill = kernel.Max, float32(math.Inf(-1))
	}
	if op.largest && x.learns {
		const exact = 256 // whole numbers in bfloat16
		if op.Kernel[0]*op.Kernel[1] > exact {
			format = floats
		}
		routine, op.winners = kernel.ArgMax, p.tensorOf(shape, format)
		touches = append(touches, op.winners)
	}
	room := cacheValues / 4
	if isDeferred(x.source) {
		room = cacheValues // the rows that two blocks share are computed twice
	}
	b.blocks = p.cut(shape.H, 4096/b.rowValues(out.depth), room/b.rowValues(out.depth))
	together := 1
	if b.pitch() == shape.H*op.Stride[0] { // the windows run on evenly from one image into the next
		together = b.images
	}
	p.add(&step{algorithm: "pool", tasks: b.count, run: func(w *worker, task int) {
		block := b.at(task, w.images)
		for i := 0; i < block.images; i += together {
			one := block
			one.image, one.images, w.used = block.image+i, min(together, block.images-i), 0
			at, x := one.region(shape, out.depth, 1), b.look(w, one, out.depth)
			args := op.arguments(w, at)
			args.Out = out.view(w, at)
			args.X, args.Taps = op.windows(w, x)
			w.Map(routine, &args)
			op.correctEdges(args.Out, at)
		}
	}}, touches...)
	return &value{source: out, shape: shape, back: func(dy source) {
		op.dy = dy
		x.receive(func() source { return op })
	}}
}

// arguments is what the forward and backward kernels share for a region of the output.
func (p *pool) arguments(w *worker, at region) kernel.Map {
	args := kernel.Map{Extent: at.Extent, Value: 1 / float32(p.Kernel[0]*p.Kernel[1])}
	if p.winners != nil {
		args.Y = p.winners.view(w, at)
	}
	return args
}

// windows turns a view of the padded input into one of the windows' corners, and gives their taps.
func (p *pool) windows(w *worker, v kernel.View) (kernel.View, []int32) {
	w.taps = w.taps[:0]
	for y := range p.Kernel[0] {
		for x := range p.Kernel[1] {
			w.taps = append(w.taps, int32(y*v.Row+x*v.Pixel))
		}
	}
	return kernel.View{Data: v.Data, Pixel: v.Pixel * p.Stride[1], Row: v.Row * p.Stride[0]}, w.taps
}

// share is the part of the i-th window along an axis that counts in its average.
func (p *pool) share(axis, i int) float32 {
	first, end := 0, [2]int{p.in.H, p.in.W}[axis]
	if p.countPadding {
		first, end = -p.Before[axis], end+p.After[axis]
	}
	start := i*p.Stride[axis] - p.Before[axis]
	return float32(min(start+p.Kernel[axis], end)-max(start, first)) / float32(p.Kernel[axis])
}

// correctEdges scales up the averages, or their gradients, of windows that hang over the edge.
func (p *pool) correctEdges(v kernel.View, at region) {
	for row := 0; row < at.Rows && p.clipped; row++ {
		vertical := p.share(0, (at.row+row)%p.out.H)
		for pixel := range at.Pixels {
			if share := vertical * p.share(1, pixel); share != 1 {
				values := v.From(row, pixel, 0).Data[:at.Channels]
				for c := range values {
					values[c] /= share
				}
			}
		}
	}
}

func (p *pool) read(w *worker, at region, spare kernel.View) kernel.View {
	for part := range at.byImage(p.in.H) {
		used := w.used
		p.spread(w, part, spare.From(part.row-at.row, 0, 0))
		w.used = used
	}
	return spare
}

// spread hands the gradient of every window that touches some rows of one image back to its pixels.
func (p *pool) spread(w *worker, at region, dx kernel.View) {
	// Rows are counted from the top of the padding.
	image, top := at.row/p.in.H, at.row%p.in.H+p.Before[0]
	first, end := ceilDiv(max(top-p.Kernel[0]+1, 0), p.Stride[0]), min((top+at.Rows-1)/p.Stride[0]+1, p.out.H)
	if first >= end {
		w.fill(dx, at.Extent, 0)
		return
	}
	above := max(top-first*p.Stride[0], 0)
	all := kernel.Extent{Rows: above + max(at.Rows, p.band.covered(0, end)-top), Pixels: p.band.width, Channels: at.Channels}
	sums := dx
	if all != at.Extent {
		sums = w.takeView(all)
	}
	w.fill(sums, all, 0)

	from := region{kernel.Extent{Rows: end - first, Pixels: p.out.W, Channels: at.Channels}, image*p.out.H + first, at.channel}
	args, routine := p.arguments(w, from), kernel.SumBackward
	if p.largest {
		routine = kernel.MaxBackward
	}
	if p.clipped {
		args.X = w.takeView(from.Extent)
		w.readInto(args.X, p.dy, from)
		p.correctEdges(args.X, from)
	} else {
		args.X = w.read(p.dy, from)
	}
	args.Out, args.Taps = p.windows(w, sums.From(first*p.Stride[0]-top+above, 0, 0))
	w.Map(routine, &args)
	if all != at.Extent {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: dx, X: sums.From(above, p.Before[1], 0)})
	}
}

func (p *pool) buffers(list []*buffer) []*buffer {
	if p.winners != nil {
		list = p.winners.buffers(list)
	}
	return p.dy.buffers(list)
}
