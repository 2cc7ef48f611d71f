package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// Window says how a kernel slides over an image. Each pair is {vertical, horizontal}.
type Window struct {
	Kernel   [2]int
	Stride   [2]int
	Dilation [2]int // 0 means 1
	Before   [2]int // padding at the top and left
	After    [2]int // padding at the bottom and right
}

// Strides gives Stride to code that knows only that an operation embeds a window.
func (w Window) Strides() [2]int { return w.Stride }

// isPointwise reports whether each place of the window is one pixel, and every pixel has one.
func (w Window) isPointwise() bool {
	return w.Kernel == [2]int{1, 1} && w.Stride == w.Kernel && w.Before == [2]int{} && w.After == [2]int{}
}

// Reach is the number of pixels from the kernel's first tap to its last along an axis.
func (w Window) Reach(axis int) int { return (w.Kernel[axis]-1)*w.TapStep(axis) + 1 }

// TapStep is the number of pixels from one tap to the next along an axis.
func (w Window) TapStep(axis int) int { return max(w.Dilation[axis], 1) }

// Slide gives the shape that the window makes of an input, with the channels unchanged. With ceil,
// a last window may hang over the padding as long as it starts before the input ends.
func (w Window) Slide(in Shape, ceil bool) (Shape, error) {
	sizes := slices.Concat(w.Kernel[:], w.Stride[:])
	all := slices.Concat(sizes, w.Dilation[:], w.Before[:], w.After[:])
	if slices.Min(sizes) < 1 || slices.Min(all) < 0 || slices.Max(all) > limit.WindowSide {
		return Shape{}, fmt.Errorf("kernel %v and stride %v must be from 1 to %d, and dilation %v and padding %v, %v from 0",
			w.Kernel, w.Stride, limit.WindowSide, w.Dilation, w.Before, w.After)
	}
	var out, padded [2]int
	for axis, size := range [2]int{in.H, in.W} {
		padded[axis] = size + w.Before[axis] + w.After[axis]
		room, stride := padded[axis]-w.Reach(axis), w.Stride[axis]
		if ceil {
			room += stride - 1
		}
		if room < 0 {
			return Shape{}, setting.Errorf("a %dx%d kernel does not fit a %dx%d input; use a larger %s or fewer pools",
				w.Reach(0), w.Reach(1), in.H, in.W, setting.Name("size"))
		}
		out[axis] = room/stride + 1
		if ceil && (out[axis]-1)*stride >= size+w.Before[axis] {
			out[axis]--
		}
		padded[axis] = max(padded[axis], (out[axis]-1)*stride+w.Reach(axis))
	}
	return Shape{out[0], out[1], in.C}, Shape{padded[0], padded[1], in.C}.check()
}

// pool is Slide for pools, whose every window must hold something that counts.
func (w Window) pool(in []Shape, ceil, paddingCounts bool) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	for axis := range 2 {
		if w.TapStep(axis) != 1 {
			return x, errors.New("a pool cannot be dilated")
		}
		if !paddingCounts && max(w.Before[axis], w.After[axis]) >= max(w.Kernel[axis], 1) {
			return x, fmt.Errorf("its padding %v, %v must be less than its kernel %v", w.Before, w.After, w.Kernel)
		}
	}
	return w.Slide(x, ceil)
}
