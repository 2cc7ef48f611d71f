package imaging

import (
	"fmt"
	"image"
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

// A picture whose colours are its coordinates shows where a warp took each pixel from.
func TestWarpIsAPerspectiveOntoItsCorners(t *testing.T) {
	const side, perPixel = 60, 4
	source := make([]uint8, 0, side*side*3)
	for i := range side * side {
		source = append(source, uint8(i%side*perPixel), uint8(i/side*perPixel), 77)
	}
	corners := Quad{{-20, -25}, {24, -12}, {15, 22}, {-26, 18}}
	got := make([]uint8, len(source))
	NewWarper(side, side).Warp(got, source, corners)
	wantFrom := func(x, y int, from Point) {
		want := []uint8{uint8((from.X + side/2 - 0.5) * perPixel), uint8((from.Y + side/2 - 0.5) * perPixel), 77}
		expect.Within(t, fmt.Sprint("pixel ", x, y), got[(y*side+x)*3:][:3], want, perPixel)
	}
	for i, at := range []image.Point{{0, 0}, {side - 1, 0}, {side - 1, side - 1}, {0, side - 1}} {
		wantFrom(at.X, at.Y, corners[i])
	}
	// Unlike a bilinear map, a perspective takes the centre to where the diagonals cross.
	a, b, c, d := corners[0], corners[1], corners[2], corners[3]
	along := ((b.X-a.X)*(d.Y-b.Y) - (b.Y-a.Y)*(d.X-b.X)) / ((c.X-a.X)*(d.Y-b.Y) - (c.Y-a.Y)*(d.X-b.X))
	wantFrom(side/2, side/2, Point{a.X + along*(c.X-a.X), a.Y + along*(c.Y-a.Y)})
}
