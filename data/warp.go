package data

import "math"

type point struct{ x, y float64 }

// quad lists corners clockwise from the top left.
type quad [4]point

// frame is a rectangle around the origin.
func frame(size point) quad {
	x, y := size.x/2, size.y/2
	return quad{{-x, -y}, {x, -y}, {x, y}, {-x, y}}
}

func (q *quad) stretch(scale, offset point) {
	for i, p := range q {
		q[i] = point{p.x*scale.x + offset.x, p.y*scale.y + offset.y}
	}
}

// projective is a point (x/w, y/w), or a step between two such.
type projective struct{ x, y, w float64 }

func (p projective) plus(step projective, times float64) projective {
	return projective{p.x + step.x*times, p.y + step.y*times, p.w + step.w*times}
}

// perspective maps (u, v) of the unit square onto the quad as origin + u*across + v*down.
func (q *quad) perspective() (origin, across, down projective) {
	skew := point{q[0].x - q[1].x + q[2].x - q[3].x, q[0].y - q[1].y + q[2].y - q[3].y}
	right, bottom := point{q[1].x - q[2].x, q[1].y - q[2].y}, point{q[3].x - q[2].x, q[3].y - q[2].y}
	area := right.x*bottom.y - bottom.x*right.y
	g, h := (skew.x*bottom.y-bottom.x*skew.y)/area, (right.x*skew.y-skew.x*right.y)/area
	return projective{q[0].x, q[0].y, 1},
		projective{q[1].x*(1+g) - q[0].x, q[1].y*(1+g) - q[0].y, g},
		projective{q[3].x*(1+h) - q[0].x, q[3].y*(1+h) - q[0].y, h}
}

const (
	subpixelBits = 6 // positions are in 64ths of a pixel
	subpixels    = 1 << subpixelBits
	laneBits     = 21 // holds a byte times two such fractions, so a word holds red, green and blue
)

// warper resamples images of one size bilinearly.
type warper struct {
	width, height int
	columns, rows []int32  // positions up to a side outside the picture, reflected into it
	source        []uint64 // a word a pixel, and a row to spare for taps of zero weight
}

func newWarper(width, height int) *warper {
	return &warper{
		width: width, height: height, columns: reflections(width), rows: reflections(height),
		source: make([]uint64, (height+1)*width+1),
	}
}

// reflections maps a position, counted from one side before the picture, to one between its first
// and last pixel's centres.
func reflections(side int) []int32 {
	table := make([]int32, 3*side*subpixels)
	last := (side - 1) * subpixels
	for i := range table {
		position := i - side*subpixels
		position = max(position, -position-subpixels)
		position = min(position, 2*last+subpixels-position)
		table[i] = int32(min(max(position, 0), last))
	}
	return table
}

// warp fills dst with the part of src inside corners. Both are grey or RGB bytes, [H,W,C].
func (w *warper) warp(dst, src []uint8, corners quad) {
	grey := len(src) == w.width*w.height
	if grey {
		for i, level := range src {
			w.source[i] = uint64(level)
		}
	} else {
		for i := range len(src) / 3 {
			pixel := src[3*i : 3*i+3]
			w.source[i] = uint64(pixel[0]) | uint64(pixel[1])<<laneBits | uint64(pixel[2])<<(2*laneBits)
		}
	}
	// From pixels about the centre to indices of the reflection tables, which truncation then rounds.
	width, height := float64(w.width), float64(w.height)
	corners.stretch(point{subpixels, subpixels}, point{(1.5*width-0.5)*subpixels + 0.5, (1.5*height-0.5)*subpixels + 0.5})
	origin, across, down := corners.perspective()
	step := projective{}.plus(across, 1/width)
	origin = origin.plus(step, 0.5)
	row := len(dst) / w.height
	for y := range w.height {
		start := origin.plus(down, (float64(y)+0.5)/height)
		if grey {
			w.greyRow(dst[y*row:][:row], start, step)
		} else {
			w.colourRow(dst[y*row:][:row], start, step)
		}
	}
}

func (w *warper) greyRow(dst []uint8, at, step projective) {
	source, columns, rows, width := w.source, w.columns, w.rows, w.width
	for i := range dst {
		scale := 1 / at.w
		dst[i] = uint8(blend(source, width, reflected(columns, at.x*scale), reflected(rows, at.y*scale)))
		at = projective{at.x + step.x, at.y + step.y, at.w + step.w}
	}
}

func (w *warper) colourRow(dst []uint8, at, step projective) {
	source, columns, rows, width := w.source, w.columns, w.rows, w.width
	for ; len(dst) >= 3; dst = dst[3:] {
		scale := 1 / at.w
		pixel := blend(source, width, reflected(columns, at.x*scale), reflected(rows, at.y*scale))
		dst[0], dst[1], dst[2] = uint8(pixel), uint8(pixel>>laneBits), uint8(pixel>>(2*laneBits))
		at = projective{at.x + step.x, at.y + step.y, at.w + step.w}
	}
}

func reflected(table []int32, position float64) int {
	if i := int(position); uint(i) < uint(len(table)) {
		return int(table[i])
	}
	return 0
}

// blend weighs the four pixels around (x, y), all lanes at once.
func blend(source []uint64, width, x, y int) uint64 {
	const half = (1 + 1<<laneBits + 1<<(2*laneBits)) << (2*subpixelBits - 1)
	i := y>>subpixelBits*width + x>>subpixelBits
	return (lerp(lerp(source[i], source[i+1], x), lerp(source[i+width], source[i+width+1], x), y) + half) >> (2 * subpixelBits)
}

func lerp(a, b uint64, position int) uint64 {
	return a<<subpixelBits + (b-a)*uint64(position&(subpixels-1))
}

// recolour changes the brightness, contrast and saturation of grey or RGB bytes in place.
func (c *change) recolour(pixels []uint8, channels int) {
	const one = 1 << 12
	mean := float64(sum(pixels)) / float64(len(pixels))
	gain := c.brightness * c.contrast
	offset := int(c.brightness*(1-c.contrast)*mean*one) + one/2
	if channels == 1 {
		own := int(gain * one)
		for i, level := range pixels {
			pixels[i] = clampByte((int(level)*own + offset) >> 12)
		}
		return
	}
	own, shared := int(gain*c.saturation*one), int(gain*(1-c.saturation)*one)
	for p := pixels; len(p) >= 3; p = p[3:] {
		base := luma(p[0], p[1], p[2])*shared + offset
		p[0], p[1], p[2] = clampByte((int(p[0])*own+base)>>12), clampByte((int(p[1])*own+base)>>12), clampByte((int(p[2])*own+base)>>12)
	}
}

// cut clears the hole in an image's tensor.
func (c *change) cut(tensor []float32, width, channels int) {
	left, right := int(math.Round(c.hole[0].x)), int(math.Round(c.hole[1].x))
	for y := int(math.Round(c.hole[0].y)); y < int(math.Round(c.hole[1].y)); y++ {
		clear(tensor[(y*width+left)*channels : (y*width+right)*channels])
	}
}
