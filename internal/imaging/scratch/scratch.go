// Package scratch reuses working buffers, so that a small picture costs no allocation.
package scratch

// Resize gives a buffer of a length, with any content.
func Resize[T any](buffer []T, length int) []T {
	if cap(buffer) < length {
		return make([]T, length)
	}
	return buffer[:length]
}

// Zeros gives a buffer of so many zeros.
func Zeros[T any](buffer []T, length int) []T {
	if cap(buffer) >= length {
		clear(buffer[:length])
	}
	return Resize(buffer, length)
}
