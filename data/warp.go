package data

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
	halfLevel    = subpixels * subpixels / 2
	laneBits     = 21 // holds a byte times two such fractions, so a word holds red, green and blue
)

// warper resamples images of one size bilinearly.
type warper struct {
	width, height uint64
	columns, rows reflections
	source        []uint64 // a word a pixel, and a row to spare for taps of zero weight
}

func newWarper(width, height int) *warper {
	return &warper{
		width: uint64(width), height: uint64(height), source: make([]uint64, (height+1)*width+1),
		columns: newReflections(width, 1, 0), rows: newReflections(height, width, 8),
	}
}

// reflections maps a position along one axis, counted from one side before the picture, to a
// place inside it. A row's entry plus a column's is the pixel's index <<16 | y's fraction <<8 | x's.
type reflections []uint64

func newReflections(side, stride, fractionShift int) reflections {
	table := make(reflections, 3*side*subpixels)
	last := (side - 1) * subpixels
	for i := range table {
		position := i - side*subpixels
		position = max(position, -position-subpixels)
		position = min(position, 2*last+subpixels-position)
		position = min(max(position, 0), last)
		table[i] = uint64(position/subpixels*stride)<<16 | uint64(position%subpixels)<<fractionShift
	}
	return table
}

func (r reflections) at(position float64) uint64 {
	if i := int(position); uint(i) < uint(len(r)) {
		return r[i]
	}
	return 0
}

// warp fills dst with the part of src inside corners. Both are grey or RGB bytes, [H,W,C].
func (w *warper) warp(dst, src []uint8, corners quad) {
	grey := len(src) == int(w.width*w.height)
	if grey {
		w.spreadGrey(src)
	} else {
		w.spreadColour(src)
	}
	// From pixels about the centre to indices of the reflection tables, which truncation then rounds.
	width, height := float64(w.width), float64(w.height)
	corners.stretch(point{subpixels, subpixels}, point{(1.5*width-0.5)*subpixels + 0.5, (1.5*height-0.5)*subpixels + 0.5})
	origin, across, down := corners.perspective()
	step := projective{}.plus(across, 1/width)
	origin = origin.plus(step, 0.5)
	row := len(dst) / int(w.height)
	for y := range int(w.height) {
		start := origin.plus(down, (float64(y)+0.5)/height)
		if grey {
			w.greyRow(dst[y*row:][:row], start, step)
		} else {
			w.colourRow(dst[y*row:][:row], start, step)
		}
	}
}

// spreadGrey puts each pixel in one lane of its word, and the pixel below it in the next.
func (w *warper) spreadGrey(src []uint8) {
	below := src[w.width:]
	above, source := src[:len(below)], w.source[:len(below)]
	for i, level := range below {
		source[i] = uint64(above[i]) | uint64(level)<<32
	}
	for i := len(below); i < len(src); i++ {
		w.source[i] = uint64(src[i])
	}
}

// spreadColour puts each pixel's red, green and blue in the lanes of its word.
func (w *warper) spreadColour(src []uint8) {
	for i := range len(src) / 3 {
		pixel := src[3*i : 3*i+3]
		w.source[i] = uint64(pixel[0]) | uint64(pixel[1])<<laneBits | uint64(pixel[2])<<(2*laneBits)
	}
}

func (w *warper) greyRow(dst []uint8, at, step projective) {
	for i := range dst {
		left, x, y := w.locate(at)
		both := lerp(w.source[left], w.source[left+1], x)
		dst[i] = uint8((lerp(uint64(uint32(both)), both>>32, y) + halfLevel) >> (2 * subpixelBits))
		at = projective{at.x + step.x, at.y + step.y, at.w + step.w}
	}
}

func (w *warper) colourRow(dst []uint8, at, step projective) {
	const lanes = 1 + 1<<laneBits + 1<<(2*laneBits)
	for ; len(dst) >= 3; dst = dst[3:] {
		left, x, y := w.locate(at)
		above, below := lerp(w.source[left], w.source[left+1], x), lerp(w.source[left+w.width], w.source[left+w.width+1], x)
		pixel := (lerp(above, below, y) + halfLevel*lanes) >> (2 * subpixelBits)
		dst[0], dst[1], dst[2] = uint8(pixel), uint8(pixel>>laneBits), uint8(pixel>>(2*laneBits))
		at = projective{at.x + step.x, at.y + step.y, at.w + step.w}
	}
}

// locate returns the pixel above and left of a point, and how far the point is beyond it.
func (w *warper) locate(at projective) (pixel uint64, x, y uint64) {
	scale := 1 / at.w
	place := w.columns.at(at.x*scale) + w.rows.at(at.y*scale)
	return place >> 16, uint64(uint8(place)), uint64(uint8(place >> 8))
}

func lerp(a, b, fraction uint64) uint64 { return a<<subpixelBits + (b-a)*fraction }
