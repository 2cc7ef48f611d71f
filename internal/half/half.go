// Package half widens 16-bit floating-point numbers, which files hold and Go lacks.
package half

import "math"

// Float16 widens an IEEE 754 binary16 number.
func Float16(bits uint16) float32 {
	const exponent = 0x7c00
	moved := uint32(bits&0x8000)<<16 | uint32(bits&0x7fff)<<13
	if bits&exponent == exponent { // infinity or NaN
		return math.Float32frombits(moved | 0xff<<23)
	}
	return math.Float32frombits(moved) * 0x1p112 // The factor moves the exponent's bias.
}

// BFloat16 widens the upper half of a float32.
func BFloat16(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) }
