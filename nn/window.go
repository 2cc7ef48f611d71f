package nn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// Pair is {vertical, horizontal}. In a file, one number stands for both.
type Pair [2]int

// MarshalJSON writes 1 for a dilation that is left at 0 along one axis.
func (p Pair) MarshalJSON() ([]byte, error) { return json.Marshal([]int{max(p[0], 1), max(p[1], 1)}) }

// UnmarshalJSON reads 3 or [3, 5].
func (p *Pair) UnmarshalJSON(text []byte) error {
	values := numbers(text)
	if len(values) != 1 && len(values) != 2 || slices.Min(values) < 1 {
		return fmt.Errorf("%s is not a whole number above 0, or two as [vertical, horizontal]", text)
	}
	*p = Pair{values[0], values[len(values)-1]}
	return nil
}

func (p Pair) String() string { return fmt.Sprintf("%dx%d", p[0], p[1]) }

// Padding is the border put around an input. The zero value is none.
type Padding struct {
	// Same pads as TensorFlow does: the output is the input divided by the stride and rounded up,
	// and an odd pixel goes to the bottom and right. The other fields are then not used.
	Same                     bool
	Top, Left, Bottom, Right int
}

// MarshalJSON writes "same" or [top, left, bottom, right].
func (p Padding) MarshalJSON() ([]byte, error) {
	if p.Same {
		return json.Marshal("same")
	}
	return json.Marshal([]int{p.Top, p.Left, p.Bottom, p.Right})
}

// UnmarshalJSON also reads "valid", one number, or [vertical, horizontal].
func (p *Padding) UnmarshalJSON(text []byte) error {
	switch v := numbers(text); {
	case string(text) == `"same"`:
		*p = Padding{Same: true}
	case string(text) == `"valid"`:
		*p = Padding{}
	case len(v) == 1, len(v) == 2, len(v) == 4:
		*p = Padding{Top: v[0], Left: v[1%len(v)], Bottom: v[2%len(v)], Right: v[3%len(v)]}
	default:
		return fmt.Errorf("padding %s is not same, valid, a number, [vertical, horizontal] or [top, left, bottom, right]", text)
	}
	return nil
}

// numbers reads a whole number or a list of them, and gives nil for anything else.
func numbers(text []byte) []int {
	var list []int
	if json.Unmarshal(text, &list) == nil {
		return list
	}
	var one int
	if json.Unmarshal(text, &one) == nil {
		return []int{one}
	}
	return nil
}

// Window says how a kernel slides over an image.
type Window struct {
	Kernel   Pair    `json:"kernel"`
	Stride   Pair    `json:"stride,omitzero"`   // if zero: 1 for a convolution, the kernel for a pool
	Dilation Pair    `json:"dilation,omitzero"` // 1 if zero
	Padding  Padding `json:"padding"`
}

// A WindowOption changes the window of a convolution or a pool.
type WindowOption func(*Window)

// Stride moves the window n pixels at a time.
func Stride(n int) WindowOption { return func(w *Window) { w.Stride = Pair{n, n} } }

// Dilation spaces a convolution's taps n pixels apart.
func Dilation(n int) WindowOption { return func(w *Window) { w.Dilation = Pair{n, n} } }

// Pad puts n pixels on every side, as PyTorch does. Pad(0) is TensorFlow's "valid".
func Pad(n int) WindowOption {
	return func(w *Window) { w.Padding = Padding{Top: n, Left: n, Bottom: n, Right: n} }
}

// PadSame pads as TensorFlow's "same" does. It is the default for convolutions.
func PadSame() WindowOption { return func(w *Window) { w.Padding = Padding{Same: true} } }

func newWindow(kernel int, padding Padding, options []WindowOption) Window {
	window := Window{Kernel: Pair{kernel, kernel}, Padding: padding}
	for _, option := range options {
		option(&window)
	}
	return window
}

// resolve fills in the defaults, and works out "same" padding for an input.
func (w Window) resolve(in graph.Shape, defaultStride Pair) graph.Window {
	out := graph.Window{
		Kernel: w.Kernel, Stride: cmp.Or(w.Stride, defaultStride), Dilation: cmp.Or(w.Dilation, Pair{1, 1}),
		Before: Pair{w.Padding.Top, w.Padding.Left}, After: Pair{w.Padding.Bottom, w.Padding.Right},
	}
	if w.Padding.Same {
		for axis, size := range [2]int{in.H, in.W} {
			stride := max(out.Stride[axis], 1)
			reach := (w.Kernel[axis]-1)*max(out.Dilation[axis], 1) + 1
			total := max((size-1)/stride*stride+reach-size, 0)
			out.Before[axis], out.After[axis] = total/2, total-total/2
		}
	}
	return out
}

func (w Window) describe(defaultStride Pair) string {
	text := w.Kernel.String()
	if cmp.Or(w.Stride, defaultStride) != defaultStride {
		text += ", stride " + w.Stride.String()
	}
	if max(w.Dilation[0], w.Dilation[1]) > 1 {
		text += ", dilation " + w.Dilation.String()
	}
	return text
}
