package imaging

import (
	"image"
	"image/color"
	"image/draw"
)

// Picture is an opaque image as its decoder left it: not yet upright, and in its own colour space.
type Picture struct {
	width, height int // as stored
	scale         int // it was decoded at 1/scale of that size, rounded up
	orientation   orientation
	space         colourSpace
	planes        [4]plane   // one for each channel, or one for all of RGB
	sixteenBit    *samples16 // what the planes were reduced from; nil for an 8-bit image
}

type colourSpace int

const (
	greySpace colourSpace = iota
	rgbSpace
	yCbCrSpace
	cmykSpace         // 0 is no ink
	invertedCMYKSpace // 255 is no ink, as in Adobe's JPEG files
	yCCKSpace         // the amounts of cyan, magenta and yellow as if they were RGB in YCbCr, and inverted black
)

func (s colourSpace) hasInks() bool { return s >= cmykSpace }

// plane holds pixel (x, y) from pix[y*stride+x*step] on.
type plane struct {
	pix              []uint8
	stride, step     int
	shrinkX, shrinkY int // how many of the scaled picture's pixels one of the plane's covers
}

func (p plane) channels() int { return min(p.step, 3) }

// packedPicture shares opaque pixels of so many bytes each: 1 for grey, 3 for RGB, or 4 for RGB and a byte that is not read.
func packedPicture(width, height int, pix []uint8, stride, step int) Picture {
	if step == 1 {
		return planarPicture(width, height, 1, greySpace, plane{pix, stride, 1, 1, 1})
	}
	return planarPicture(width, height, 1, rgbSpace, plane{pix, stride, step, 1, 1})
}

// planarPicture shares a plane for each channel of a width x height picture that was decoded at 1/scale
// of that size, rounded up.
func planarPicture(width, height, scale int, space colourSpace, planes ...plane) Picture {
	pic := Picture{width: width, height: height, scale: scale, space: space}
	copy(pic.planes[:], planes)
	return pic
}

func (p *Picture) scaledSize() image.Point {
	return image.Pt((p.width-1)/p.scale+1, (p.height-1)/p.scale+1)
}

// channels is 1 for grey, or 3 for what becomes RGB.
func (p *Picture) channels() int {
	if p.IsGrey() {
		return 1
	}
	return 3
}

// Size is the upright size.
func (p *Picture) Size() (width, height int) {
	if p.orientation.transposed {
		return p.height, p.width
	}
	return p.width, p.height
}

// IsGrey reports whether the picture is stored without colour.
func (p *Picture) IsGrey() bool { return p.space == greySpace }

// Image returns a copy, upright and at full size.
func (p *Picture) Image() image.Image {
	if p.sixteenBit != nil {
		return p.sixteenBit.upright(p.orientation)
	}
	width, height := p.Size()
	return ToImage(new(Resizer).Scale(p, width, height, p.channels()), width, height, p.channels())
}

// ToImage wraps grey or RGB bytes in a standard image.
func ToImage(pixels []uint8, width, height, channels int) image.Image {
	bounds := image.Rect(0, 0, width, height)
	if channels == 1 {
		return &image.Gray{Pix: pixels, Stride: width, Rect: bounds}
	}
	img := image.NewRGBA(bounds)
	for i := range width * height {
		copy(img.Pix[4*i:], pixels[3*i:3*i+3])
		img.Pix[4*i+3] = 255
	}
	return img
}

var chromaShrinks = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1},
	image.YCbCrSubsampleRatio420: {2, 2}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

// newPicture shares img's pixels if they are opaque bytes, and otherwise lays a copy over white.
func newPicture(img image.Image) Picture {
	size := img.Bounds().Size()
	solid, canTell := img.(interface{ Opaque() bool })
	opaque := canTell && solid.Opaque()
	switch img := img.(type) {
	case *image.Gray:
		return packedPicture(size.X, size.Y, img.Pix, img.Stride, 1)
	case *image.RGBA:
		if opaque {
			return packedPicture(size.X, size.Y, img.Pix, img.Stride, 4)
		}
	case *image.NRGBA:
		if opaque {
			return packedPicture(size.X, size.Y, img.Pix, img.Stride, 4)
		}
	case *image.Paletted:
		return packedPicture(size.X, size.Y, expandPalette(img), 3*size.X, 3)
	case *image.YCbCr:
		if shrink, ok := chromaShrinks[img.SubsampleRatio]; ok && img.Rect.Min == (image.Point{}) {
			return planarPicture(size.X, size.Y, 1, yCbCrSpace, plane{img.Y, img.YStride, 1, 1, 1},
				plane{img.Cb, img.CStride, 1, shrink.X, shrink.Y}, plane{img.Cr, img.CStride, 1, shrink.X, shrink.Y})
		}
	}
	flat, op := image.NewRGBA(img.Bounds()), draw.Src
	if !opaque {
		draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
		op = draw.Over
	}
	draw.Draw(flat, flat.Rect, img, flat.Rect.Min, op)
	return packedPicture(size.X, size.Y, flat.Pix, flat.Stride, 4)
}

func expandPalette(img *image.Paletted) []uint8 {
	var colours [256]color.RGBA
	for i, entry := range img.Palette[:min(len(img.Palette), len(colours))] {
		r, g, b, alpha := entry.RGBA()
		white := 0xffff - alpha
		colours[i] = color.RGBA{R: uint8((r + white) >> 8), G: uint8((g + white) >> 8), B: uint8((b + white) >> 8)}
	}
	size := img.Rect.Size()
	pixels := make([]uint8, 0, 3*size.X*size.Y)
	for y := range size.Y {
		for _, index := range img.Pix[y*img.Stride:][:size.X] {
			pixels = append(pixels, colours[index].R, colours[index].G, colours[index].B)
		}
	}
	return pixels
}
