// From a decoder's planes to grey or RGB pixels, with the same bytes as libjpeg-turbo and Pillow give.

package imaging

import (
	"image"

	"github.com/cnn/cnn/internal/imaging/scratch"
	"github.com/cnn/cnn/internal/kernel"
)

// scaledPixels returns the picture at the scale of its decoding and not yet upright: [H,W] grey or [H,W,3] RGB,
// valid until r is used again.
func (r *Resizer) scaledPixels(pic *Picture) []uint8 {
	return r.convert(pic, image.Rectangle{Max: pic.scaledSize()})
}

// convert is scaledPixels, right only within the part that is needed.
func (r *Resizer) convert(pic *Picture, needed image.Rectangle) []uint8 {
	size, channels, first := pic.scaledSize(), pic.channels(), pic.planes[0]
	r.converted = scratch.Resize(r.converted, size.X*size.Y*channels)
	for y := needed.Min.Y; y < needed.Max.Y; y++ {
		out := r.converted[(y*size.X+needed.Min.X)*channels:][:needed.Dx()*channels]
		row := func(c int) []uint8 { return r.enlargedRow(pic, c, y)[needed.Min.X:needed.Max.X] }
		switch {
		case first.step > 1 || pic.space == greySpace && first.shrinkX*first.shrinkY == 1:
			copyPixels(out, first.pix[y*first.stride+needed.Min.X*first.step:], first.step)
		case pic.space == greySpace:
			copy(out, row(0))
		default:
			colours := kernel.Colours{Out: out, First: row(0), Second: row(1), Third: row(2)}
			if pic.space == yCbCrSpace || pic.space == yCCKSpace {
				kernels().YCbCrToRGB(&colours)
			} else {
				kernels().PackRGB(&colours)
			}
			if pic.space.hasInks() {
				inksToRGB(out, row(3), pic.space)
			}
		}
	}
	return r.converted
}

// copyPixels fills dst with up to three bytes of each step.
func copyPixels(dst, src []uint8, step int) {
	if step <= 3 {
		copy(dst, src)
		return
	}
	for x := range len(dst) / 3 {
		*(*[3]uint8)(dst[3*x:]) = [3]uint8(src[step*x:])
	}
}

// enlargedRow gives row y of plane c at the picture's scaled size. As in libjpeg-turbo, a plane that was
// only halved is interpolated, unless it is very narrow or decoded at 1/8. Any other has its samples repeated.
func (r *Resizer) enlargedRow(pic *Picture, c, y int) []uint8 {
	p, size := pic.planes[c], pic.scaledSize()
	samples, own := (size.X-1)/p.shrinkX+1, y/p.shrinkY
	near := p.pix[own*p.stride:][:samples]
	interpolated := pic.scale < 8 && max(p.shrinkX, p.shrinkY) == 2 && (p.shrinkX == 1 || samples > 2)
	if p.shrinkX == 1 && !interpolated {
		return near
	}
	r.enlarged[c] = scratch.Resize(r.enlarged[c], samples*p.shrinkX)
	out, other := r.enlarged[c], min(max(own+y%2*2-1, 0), (size.Y-1)/p.shrinkY)
	switch {
	case !interpolated:
		for offset := range p.shrinkX {
			for i, level := range near {
				out[i*p.shrinkX+offset] = level
			}
		}
	case p.shrinkY == 1:
		kernels().Upsample(&kernel.Upsample{Out: out, Near: near, Far: near, EvenBias: 4, OddBias: 8})
	case p.shrinkX == 2:
		kernels().Upsample(&kernel.Upsample{Out: out, Near: near, Far: p.pix[other*p.stride:][:samples], EvenBias: 8, OddBias: 7})
	default:
		const quarter = 1 << kernel.WeightBits / 4
		weights := []int32{3 * quarter, quarter}
		if other < own { // In an even row, weights that are a little short round a half down.
			weights[0], weights[1] = quarter-1, 3*quarter-1
		}
		top, bottom := min(own, other), max(own, other)
		kernels().Resample(&kernel.Resample{
			Out: out, In: p.pix[top*p.stride:], InStride: (bottom - top) * p.stride, Firsts: []int32{0}, Weights: weights, Taps: 2, Columns: samples,
		})
	}
	return out
}

// inksToRGB takes pixels of cyan, magenta and yellow and a row of black, and converts them in place as Pillow does.
func inksToRGB(pixels, blacks []uint8, space colourSpace) {
	var invertColour, invertBlack uint8
	if space == invertedCMYKSpace {
		invertColour = 255
	}
	if space == cmykSpace {
		invertBlack = 255
	}
	for x, black := range blacks {
		light, pixel := int(black^invertBlack), pixels[3*x:][:3]
		for c, ink := range pixel {
			covered := int(ink^invertColour)*light + 128
			pixel[c] = uint8(light - (covered+covered>>8)>>8) // That divides by 255.
		}
	}
}

// pack turns resized planes, [C,H,W], into grey or RGB pixels.
func (r *Resizer) pack(planar []uint8, space colourSpace, channels int) []uint8 {
	colours := kernel.Colours{First: planar, Second: planar, Third: planar}
	if space != greySpace {
		area := len(planar) / 3
		colours = kernel.Colours{First: planar[:area], Second: planar[area:], Third: planar[2*area:]}
	}
	if channels == 1 {
		if space != greySpace {
			for i, red := range colours.First {
				colours.First[i] = uint8(luma(red, colours.Second[i], colours.Third[i]))
			}
		}
		return colours.First
	}
	r.converted = scratch.Resize(r.converted, 3*len(colours.First))
	if colours.Out = r.converted; space == yCbCrSpace {
		kernels().YCbCrToRGB(&colours)
	} else {
		kernels().PackRGB(&colours)
	}
	return r.converted
}
