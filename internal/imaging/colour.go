package imaging

import (
	"image"
	"math"
)

// convert turns r.planar, which has stored channels, into grey or RGB.
func (r *Resizer) convert(space colourSpace, stored, channels int) []uint8 {
	pixels := r.planar
	if stored == 1 {
		if channels == 1 {
			return pixels
		}
		r.converted = grow(r.converted, 3*len(pixels))
		for i, grey := range pixels {
			r.converted[3*i], r.converted[3*i+1], r.converted[3*i+2] = grey, grey, grey
		}
		return r.converted
	}
	if space == yCbCrSpace {
		for p := pixels; len(p) >= 3; p = p[3:] {
			p[0], p[1], p[2] = yCbCrToRGB(p[0], p[1], p[2])
		}
	}
	if channels == 3 {
		return pixels
	}
	for i := range len(pixels) / 3 {
		pixels[i] = uint8(luma(pixels[3*i], pixels[3*i+1], pixels[3*i+2]))
	}
	return pixels[:len(pixels)/3]
}

// luma is the brightness of a colour by ITU-R 601, as JPEG and Pillow have it.
func luma(r, g, b uint8) int { return (19595*int(r) + 38470*int(g) + 7471*int(b) + 1<<15) >> 16 }

func clampByte(v int) uint8 { return uint8(min(max(v, 0), 255)) }

// yCbCrToRGB rounds as libjpeg does, which package color does not.
func yCbCrToRGB(y, cb, cr uint8) (r, g, b uint8) {
	level, blue, red := (int(y)+256)<<16+1<<15, int(cb)-128, int(cr)-128
	r = biasedBytes[(level+91881*red)>>16&1023]
	g = biasedBytes[(level-22554*blue-46802*red)>>16&1023]
	b = biasedBytes[(level+116130*blue)>>16&1023]
	return r, g, b
}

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

// biasedBytes clamps a level that has been lifted by 256.
var biasedBytes = func() (table [1024]uint8) {
	for i := range table {
		table[i] = clampByte(i - 256)
	}
	return table
}()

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

func sum(pixels []uint8) (total int) {
	for _, pixel := range pixels {
		total += int(pixel)
	}
	return total
}
