package imaging

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

// noisePlane has no byte to spare after its last row.
func noisePlane(random *rand.Rand, width, height, shrinkX, shrinkY int) plane {
	columns, rows := (width-1)/shrinkX+1, (height-1)/shrinkY+1
	p := plane{make([]uint8, rows*(columns+3)-3), columns + 3, 1, shrinkX, shrinkY}
	for i := range p.pix {
		p.pix[i] = uint8(random.Uint32())
	}
	return p
}

// levelByLibjpeg is a plane's value at pixel (x, y), by the rules of libjpeg-turbo's jdsample.c.
func levelByLibjpeg(p plane, x, y, width, height, scale int) int {
	columns, rows := (width-1)/p.shrinkX+1, (height-1)/p.shrinkY+1
	at := func(right, below int) int {
		return int(p.pix[min(max(y/p.shrinkY+below, 0), rows-1)*p.stride+min(max(x/p.shrinkX+right, 0), columns-1)])
	}
	dx, dy := x%2*2-1, y%2*2-1
	switch ratio := [2]int{p.shrinkX, p.shrinkY}; {
	case scale < 8 && ratio == [2]int{1, 2}:
		return (3*at(0, 0) + at(0, dy) + 1 + y%2) / 4
	case scale < 8 && ratio == [2]int{2, 1} && columns > 2:
		return (3*at(0, 0) + at(dx, 0) + 1 + x%2) / 4
	case scale < 8 && ratio == [2]int{2, 2} && columns > 2:
		return (9*at(0, 0) + 3*at(dx, 0) + 3*at(0, dy) + at(dx, dy) + 8 - x%2) / 16
	}
	return at(0, 0)
}

func TestPlanesAreEnlargedAsLibjpegDoes(t *testing.T) {
	random, r := rand.New(rand.NewPCG(5, 6)), new(Resizer)
	for trial := range 400 {
		width, height, scale := 1+random.IntN([]int{8, 150}[trial%2]), 1+random.IntN(9), 1<<random.IntN(4)
		var planes [3]plane
		for c := range planes {
			planes[c] = noisePlane(random, width, height, 1+random.IntN(2+c), 1+random.IntN(2+c))
		}
		want := make([]uint8, 3*width*height)
		for i := range want {
			want[i] = uint8(levelByLibjpeg(planes[i%3], i/3%width, i/3/width, width, height, scale))
		}
		pic := planarPicture(width*scale-random.IntN(scale), height*scale, scale, rgbSpace, planes[:]...)
		expect.Within(t, fmt.Sprint("trial ", trial), r.scaledPixels(&pic), want, 0)
	}
}

func TestInksAreConvertedAsPillowDoes(t *testing.T) {
	for _, c := range []struct {
		space  colourSpace
		stored [4]uint8
		want   []uint8
	}{
		{cmykSpace, [4]uint8{0, 0, 0, 0}, []uint8{255, 255, 255}},
		{cmykSpace, [4]uint8{10, 200, 90, 40}, []uint8{207, 46, 139}},
		{cmykSpace, [4]uint8{255, 128, 1, 127}, []uint8{0, 64, 127}},
		{invertedCMYKSpace, [4]uint8{245, 55, 165, 215}, []uint8{207, 46, 139}},
		{yCCKSpace, [4]uint8{131, 105, 42, 215}, []uint8{207, 46, 139}},
	} {
		var planes []plane
		for _, level := range c.stored {
			planes = append(planes, plane{[]uint8{level}, 1, 1, 4, 4})
		}
		for _, scale := range []int{1, 4} {
			pic := planarPicture(3*scale, 3*scale, scale, c.space, planes...)
			expect.Equal(t, "converted", new(Resizer).scaledPixels(&pic)[:3], c.want)
			expect.Equal(t, "resized", new(Resizer).Scale(&pic, 1, 1, 3), c.want)
		}
	}
}
