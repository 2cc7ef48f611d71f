package imaging

import "image"

// Pretrained networks learnt from libjpeg and Pillow, and on doubtful pictures even the order of
// rounding changes their answer. So a picture is resized in the same steps as there: colours are
// converted first, and rows are filtered before columns. Only a picture that shrinks to under
// 1/shortcutRatio of its area, where this would be most of the work, is resized as it is stored.
const shortcutRatio = 8

// inPillowOrder returns a picture that resize will take through Pillow's steps, valid until r is used again.
// Its pixels are right only as far as the windows read them.
func (r *Resizer) inPillowOrder(pic Picture, x, y window, channels int) Picture {
	before, after := float64(x.source)*float64(y.source), float64(x.resized)*float64(y.resized)
	if before >= shortcutRatio*after || pic.planes[0].shrinkX > 1 {
		return pic
	}
	margin := image.Pt(x.margin(), y.margin())
	if pic.orientation.transposed {
		margin.X, margin.Y = margin.Y, margin.X
	}
	needed := image.Rectangle{Min: margin, Max: image.Pt(pic.width, pic.height).Sub(margin)}
	if pic.space == yCbCrSpace && channels == 3 {
		pic = r.toRGB(pic, needed)
	}
	if !pic.orientation.transposed && x.source != x.resized && y.source != y.resized {
		pic = r.transpose(pic, needed)
	}
	return pic
}

func (r *Resizer) toRGB(pic Picture, needed image.Rectangle) Picture {
	width, lumas := pic.width, pic.planes[0]
	r.rgb, r.chroma = grow(r.rgb, 3*width*pic.height), grow(r.chroma, 2*width)
	blues, reds := r.chroma[:width], r.chroma[width:][:width]
	left, right := needed.Min.X, needed.Max.X
	for y := needed.Min.Y; y < needed.Max.Y; y++ {
		pic.planes[1].enlargeRow(blues, y, pic.height)
		pic.planes[2].enlargeRow(reds, y, pic.height)
		convertRow(r.rgb[3*(y*width+left):], lumas.pix[y*lumas.stride:][left:right], blues[left:], reds[left:])
	}
	pic.space, pic.planes[0] = rgbSpace, plane{r.rgb, 3 * width, 3, 1, 1}
	return pic
}

func convertRow(rgb, lumas, blues, reds []uint8) {
	blues, reds = blues[:len(lumas)], reds[:len(lumas)]
	for x, level := range lumas {
		out := rgb[3*x : 3*x+3 : 3*x+3]
		out[0], out[1], out[2] = yCbCrToRGB(level, blues[x], reds[x])
	}
}

// enlargeRow writes the chroma of the picture's row y. Along an axis that was halved, a pixel takes
// three parts of its own sample and one of the next nearest, with libjpeg's rounding.
func (p plane) enlargeRow(dst []uint8, y, height int) {
	own, other := y/p.shrinkY, y/p.shrinkY
	evenBias, oddBias := 4, 8
	if p.shrinkY == 2 {
		other, evenBias, oddBias = min(max(own+y%2*2-1, 0), (height-1)/2), 8, 7
	}
	samples := (len(dst)-1)/p.shrinkX + 1
	near, far := p.pix[own*p.stride:][:samples], p.pix[other*p.stride:][:samples]
	blend := func(i int) int { return 3*int(near[i]) + int(far[i]) }
	switch p.shrinkX {
	case 1:
		for x := range dst {
			dst[x] = uint8((blend(x) + 1 + y%2) >> 2)
		}
	case 2:
		previous, current := blend(0), blend(0)
		for i := 1; i < samples; i++ {
			next, pair := blend(i), dst[2*i-2:2*i]
			pair[0], pair[1] = uint8((3*current+previous+evenBias)>>4), uint8((3*current+next+oddBias)>>4)
			previous, current = current, next
		}
		dst[len(dst)-1] = uint8((4*current + oddBias) >> 4) // An odd width lacks this pixel, and the next line replaces it.
		dst[2*samples-2] = uint8((3*current + previous + evenBias) >> 4)
	default:
		for x := range dst {
			dst[x] = near[x/p.shrinkX]
		}
	}
}

// transpose swaps the stored axes of a picture's first plane, since resize filters down columns first.
func (r *Resizer) transpose(pic Picture, needed image.Rectangle) Picture {
	source, height := pic.planes[0], pic.height
	step := min(source.step, 3)
	r.transposed = grow(r.transposed, pic.width*height*step)
	for x := needed.Min.X; x < needed.Max.X; x++ {
		column := r.transposed[(x*height+needed.Min.Y)*step:][:needed.Dy()*step]
		at := needed.Min.Y*source.stride + x*source.step
		if step == 1 {
			for y := range column {
				column[y] = source.pix[at+y*source.stride]
			}
			continue
		}
		for ; len(column) >= 3; column, at = column[3:], at+source.stride {
			*(*[3]uint8)(column) = [3]uint8(source.pix[at : at+3])
		}
	}
	pic.width, pic.height, pic.planes[0] = pic.height, pic.width, plane{r.transposed, height * step, step, 1, 1}
	pic.orientation = orientation{mirrorX: pic.orientation.mirrorY, mirrorY: pic.orientation.mirrorX, transposed: true}
	return pic
}
