// Rows are put in their places as they arrive, or summed into boxes of shrink x shrink pixels.

package png

import "github.com/cnn/cnn/internal/imaging/scratch"

// A pass has the pixels at (left + i·stepX, top + j·stepY).
type pass struct{ left, top, stepX, stepY int }

var (
	onePass = []pass{{0, 0, 1, 1}}
	adam7   = []pass{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
)

func (h Header) passes() []pass {
	if h.interlaced {
		return adam7
	}
	return onePass
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// canvas is a picture at 1/shrink of a file's size, rounded up: [height,width,size] bytes.
type canvas struct {
	file                  Header
	shrink, width, height int
	size                  int // bytes in a pixel
	pix                   []uint8
	sums                  []uint32 // of the unfinished boxes: one row of them, or all if the file is interlaced
}

func (c *canvas) reset(h Header, shrink, size int) {
	c.file, c.shrink, c.size = h, shrink, size
	c.width, c.height = ceilDiv(h.Width, shrink), ceilDiv(h.Height, shrink)
	c.pix, c.sums = scratch.Resize(c.pix, c.height*c.width*size), c.sums[:0]
}

func (c *canvas) row(y int) []uint8 { return c.pix[y*c.width*c.size:][:c.width*c.size] }

// sample keeps the top left pixel of each box, from a pass's part of the file's row y.
func (c *canvas) sample(row []uint8, p pass, y int) {
	switch {
	case c.shrink == 1 && p.stepX == 1:
		copy(c.row(y), row)
	case y%c.shrink == 0:
		out := c.row(y / c.shrink)
		for box := range c.width {
			if x := box*c.shrink - p.left; x&(p.stepX-1) == 0 { // Steps are powers of two.
				copy(out[box*c.size:][:c.size], row[x/p.stepX*c.size:])
			}
		}
	}
}

// average is sample for the mean of each box. Pixels are grey or RGB, and finish must follow the last row.
func (c *canvas) average(row []uint8, p pass, y int) {
	if c.shrink == 1 {
		c.sample(row, p, y)
		return
	}
	sums, x := c.sumsOf(y/c.shrink), p.left
	for end := c.shrink; len(row) > 0; end, sums = end+c.shrink, sums[c.size:] {
		var first, second, third uint32
		if c.size == 1 {
			for ; x < end && len(row) > 0; x, row = x+p.stepX, row[1:] {
				first += uint32(row[0])
			}
		} else {
			for ; x < end && len(row) >= 3; x, row = x+p.stepX, row[3:] {
				first, second, third = first+uint32(row[0]), second+uint32(row[1]), third+uint32(row[2])
			}
			sums[1], sums[2] = sums[1]+second, sums[2]+third
		}
		sums[0] += first
	}
	if !c.file.interlaced && ((y+1)%c.shrink == 0 || y+1 == c.file.Height) {
		c.divide(y / c.shrink)
	}
}

func (c *canvas) finish() {
	if c.file.interlaced && c.shrink > 1 {
		for y := range c.height {
			c.divide(y)
		}
	}
}

// sumsOf gives the sums of a row of boxes, which start at zero.
func (c *canvas) sumsOf(y int) []uint32 {
	rows, length := c.height, c.width*c.size
	if !c.file.interlaced {
		rows, y = 1, 0
	}
	if len(c.sums) == 0 {
		c.sums = scratch.Resize(c.sums, rows*length)
		clear(c.sums)
	}
	return c.sums[y*length:][:length]
}

// divide turns a row of sums into means, and clears it. The last box of a row or a column may be smaller.
func (c *canvas) divide(y int) {
	out, sums := c.row(y), c.sumsOf(y)
	rows, last := min(c.shrink, c.file.Height-y*c.shrink), c.width-1
	storeMeans(out[:last*c.size], sums, rows*c.shrink)
	storeMeans(out[last*c.size:], sums[last*c.size:], rows*(c.file.Width-last*c.shrink))
	clear(sums)
}

// storeMeans divides by multiplying, which is exact for the sums of boxes up to [MaxShrink] wide.
func storeMeans(out []uint8, sums []uint32, count int) {
	const bits = 48
	reciprocal, half := 1<<bits/uint64(count)+1, uint32(count/2)
	for i, sum := range sums[:len(out)] {
		out[i] = uint8(uint64(sum+half) * reciprocal >> bits)
	}
}
