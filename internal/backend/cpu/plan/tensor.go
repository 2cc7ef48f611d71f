// Stored tensors, channels-last with the channels padded to whole vectors: [N,H,W,Depth].

package plan

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// The formats that need no range.
var (
	FP32 = kernel.Format{}
	BF16 = kernel.Format{Precision: kernel.BFloat16}
)

// Tensor is a tensor in the arena.
type Tensor struct {
	*Buffer
	Shape  graph.Shape
	Depth  int
	Format kernel.Format
}

// NewTensor makes a tensor, which has memory from the first step that touches it to the last.
func (t Target) NewTensor(s graph.Shape, f kernel.Format) *Tensor {
	perImage := s.H * s.W * t.Depth(s.C) >> f.Precision
	return &Tensor{&Buffer{Size: t.Batch * perImage, perImage: perImage}, s, t.Depth(s.C), f}
}

// Store appends a step that computes x, unless it is stored already and at least as exact as the format.
func (b *Builder) Store(x Lazy, s graph.Shape, f kernel.Format) *Tensor {
	if stored, is := x.(*Tensor); is && stored.Format.Precision <= f.Precision {
		return stored
	}
	t := b.NewTensor(s, f)
	b.ByRegion("store", s, func(w *Worker, at Region, _ int) { w.ReadInto(t.View(w, at), x, at) }, x, t)
	return t
}

// View is the memory of a region.
func (t *Tensor) View(w *Worker, at Region) kernel.View {
	pixel := t.Depth >> t.Format.Precision
	start := at.Row*t.Shape.W*pixel + at.Channel>>t.Format.Precision
	return kernel.View{Data: w.Values(t.Buffer)[start:], Pixel: pixel, Row: t.Shape.W * pixel, Format: t.Format}
}

// Read implements [Lazy].
func (t *Tensor) Read(w *Worker, at Region, spare kernel.View) kernel.View {
	if t.Format.Precision != kernel.Int8 {
		return t.View(w, at)
	}
	w.ReadInto(spare, t, at)
	return spare
}

// ToPlanes writes an image of float32 in PyTorch's order, [C,H,W].
func (t *Tensor) ToPlanes(w *Worker, image int, planes []float32) {
	values, pixels := t.image(w, image), t.Shape.H*t.Shape.W
	for pixel := range pixels {
		for c, value := range values[pixel*t.Depth:][:t.Shape.C] {
			planes[c*pixels+pixel] = value
		}
	}
}

// FromPlanes is the reverse of [Tensor.ToPlanes].
func (t *Tensor) FromPlanes(w *Worker, image int, planes []float32) {
	values, pixels := t.image(w, image), t.Shape.H*t.Shape.W
	clear(values)
	for pixel := range pixels {
		for c := range t.Shape.C {
			values[pixel*t.Depth+c] = planes[c*pixels+pixel]
		}
	}
}

func (t *Tensor) image(w *Worker, image int) []float32 {
	return w.Values(t.Buffer)[image*t.perImage:][:t.perImage]
}

// Contiguous is the view of a window that fills data without gaps.
func Contiguous(data []float32, e kernel.Extent) kernel.View {
	return kernel.View{Data: data, Pixel: e.Channels, Row: e.Pixels * e.Channels}
}

// CopyChannels copies the first few channels of a window, which need not be whole vectors.
func CopyChannels(dst, src kernel.View, e kernel.Extent, channels int) {
	for row := range e.Rows {
		to, from := dst.Data[row*dst.Row:], src.Data[row*src.Row:]
		if dst.Pixel == channels && src.Pixel == channels {
			copy(to[:e.Pixels*channels], from)
			continue
		}
		for pixel := range e.Pixels {
			copy(to[pixel*dst.Pixel:][:channels], from[pixel*src.Pixel:])
		}
	}
}
