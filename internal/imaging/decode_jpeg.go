package imaging

import (
	"image"
	"image/color"
	"runtime"
	"sync/atomic"

	"github.com/cnn/cnn/internal/imaging/jpeg"
)

var jpegFormat = format{
	magics:     []string{"\xff\xd8"},
	newDecoder: func() decoder { return &jpegDecoder{planes: jpeg.NewDecoder(kernels())} },
}

// jpegSpaces are by [jpeg.Space].
var jpegSpaces = [...]struct {
	space colourSpace
	model color.Model
}{
	jpeg.Grey:  {greySpace, color.GrayModel},
	jpeg.YCbCr: {yCbCrSpace, color.YCbCrModel},
	jpeg.RGB:   {rgbSpace, color.RGBAModel},
	jpeg.CMYK:  {invertedCMYKSpace, color.CMYKModel},
	jpeg.YCCK:  {yCCKSpace, color.CMYKModel},
}

// jpegsInProgress lets a photo that is decoded alone take the idle cores.
var jpegsInProgress atomic.Int32

type jpegDecoder struct {
	planes *jpeg.Decoder
	header jpeg.Header
}

func (d *jpegDecoder) readHeader(file []byte) (_ header, err error) {
	d.header, err = jpeg.ReadHeader(file)
	h := &d.header
	return header{image.Config{ColorModel: jpegSpaces[h.Space].model, Width: h.Width, Height: h.Height}, "jpeg", orientationOf(h.EXIF, h.XMP)}, err
}

func (d *jpegDecoder) options(target Target) jpeg.Options {
	return jpeg.Options{Shrink: target.reduction(d.header.Width, d.header.Height), LumaOnly: target.Channels == 1, Threads: runtime.GOMAXPROCS(0)}
}

func (d *jpegDecoder) memory(_ []byte, _ header, target Target) int64 {
	return d.header.Memory(d.options(target))
}

func (d *jpegDecoder) decode(file []byte, _ header, target Target) (Picture, error) {
	options := d.options(target)
	options.Threads -= int(jpegsInProgress.Add(1)) - 1
	defer jpegsInProgress.Add(-1)
	return d.decodeWith(file, options)
}

func (d *jpegDecoder) decodeWith(file []byte, options jpeg.Options) (Picture, error) {
	img, err := d.planes.Decode(file, options)
	if err != nil {
		return Picture{}, explainDecoding("jpeg", err)
	}
	pic := planarPicture(d.header.Width, d.header.Height, options.Shrink, jpegSpaces[img.Space].space)
	for i, p := range img.Planes {
		pic.planes[i] = plane{p.Pix, p.Stride, 1, p.ShrinkX, p.ShrinkY}
	}
	return pic, nil
}
