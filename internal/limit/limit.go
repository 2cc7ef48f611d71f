// Package limit states every limit on input, in one place. Each is above what users really bring.
package limit

// Networks.
const (
	// TensorValues is the most values in one image's input or in one layer's result.
	TensorValues = 1 << 27
	// WindowSide is the largest kernel side, stride, dilation or padding.
	WindowSide = 1 << 12
)
