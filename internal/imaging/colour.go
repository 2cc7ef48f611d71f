package imaging

import (
	"image"
	"math"
)

// luma is the brightness of a colour by ITU-R 601, as JPEG and Pillow have it.
func luma(r, g, b uint8) int { return (19595*int(r) + 38470*int(g) + 7471*int(b) + 1<<15) >> 16 }

func clampByte(v int) uint8 { return uint8(min(max(v, 0), 255)) }

// expandRange takes lossy WebP's video levels to the full range that package image assumes.
func expandRange(img *image.YCbCr) {
	var lumas, chromas [256]uint8
	for level := range 256 {
		lumas[level] = clampByte(int(math.Round(float64(level-16) * 255 / 219)))
		chromas[level] = clampByte(int(math.Round(float64(level-128)*255/224)) + 128)
	}
	for i, level := range img.Y {
		img.Y[i] = lumas[level]
	}
	for i := range img.Cb {
		img.Cb[i], img.Cr[i] = chromas[img.Cb[i]], chromas[img.Cr[i]]
	}
}

// Recolour multiplies the brightness, contrast and saturation of grey or RGB bytes in place.
func Recolour(pixels []uint8, channels int, brightness, contrast, saturation float64) {
	const one = 1 << 12
	mean := float64(sum(pixels)) / float64(len(pixels))
	gain := brightness * contrast
	offset := int(brightness*(1-contrast)*mean*one) + one/2
	if channels == 1 {
		own := int(gain * one)
		for i, level := range pixels {
			pixels[i] = clampByte((int(level)*own + offset) >> 12)
		}
		return
	}
	own, shared := int(gain*saturation*one), int(gain*(1-saturation)*one)
	for p := pixels; len(p) >= 3; p = p[3:] {
		base := luma(p[0], p[1], p[2])*shared + offset
		p[0] = clampByte((int(p[0])*own + base) >> 12)
		p[1] = clampByte((int(p[1])*own + base) >> 12)
		p[2] = clampByte((int(p[2])*own + base) >> 12)
	}
}

// Amplify multiplies each channel by its gain, in place.
func Amplify(pixels []uint8, gains []float64) {
	for channel, gain := range gains {
		for i := channel; i < len(pixels); i += len(gains) {
			pixels[i] = clampByte(int(float64(pixels[i])*gain + 0.5))
		}
	}
}

// Negate makes a picture its negative.
func Negate(pixels []uint8) {
	for i, level := range pixels {
		pixels[i] = 255 - level
	}
}

func sum(pixels []uint8) (total int) {
	for ; len(pixels) >= 4; pixels = pixels[4:] {
		total += int(pixels[0]) + int(pixels[1]) + int(pixels[2]) + int(pixels[3])
	}
	for _, pixel := range pixels {
		total += int(pixel)
	}
	return total
}
