package imaging

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"sync"

	"github.com/cnn/cnn/internal/imaging/tiff"
)

// Pixels gives the bytes that tell a picture from others: its rows in grey or RGBA, laid over white.
// They are 8-bit, except where that would lose a deeper picture's content. Do not change them.
func Pixels(img image.Image) []byte {
	if floats, ok := img.(*tiff.Float); ok {
		samples, _ := binary.Append(nil, binary.LittleEndian, floats.Samples)
		return append(samples, floats.Alpha...)
	}
	if IsSixteenBit(img.ColorModel()) {
		if samples := newSamples16(img); samples.extent().narrow() {
			return newSamples16(samples.upright(orientation{})).pix
		}
	}
	if rgba, ok := img.(*image.RGBA); ok && rgba.Stride == 4*rgba.Rect.Dx() && rgba.Opaque() {
		return rgba.Pix[:rgba.Stride*rgba.Rect.Dy()]
	}
	pic := newPicture(img)
	if pic.space != greySpace {
		return pic.Image().(*image.RGBA).Pix
	}
	if grey := pic.planes[0]; grey.stride == pic.width {
		return grey.pix[:pic.width*pic.height]
	}
	return pic.Image().(*image.Gray).Pix
}

// EncodePNG writes an image as a PNG file, for speed and not for size.
func EncodePNG(img image.Image) ([]byte, error) {
	switch img.(type) {
	case *image.YCbCr, *image.NYCbCrA, *image.CMYK: // Package png would give them 16 bits.
		pic := newPicture(img)
		img = pic.Image()
	}
	var file bytes.Buffer
	err := pngEncoder.Encode(&file, img)
	return file.Bytes(), err
}

// pngEncoder reuses its compressors, since making one costs far more than encoding a digit.
var pngEncoder = png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: new(pngBuffers)}

type pngBuffers struct{ pool sync.Pool }

func (p *pngBuffers) Put(buffer *png.EncoderBuffer) { p.pool.Put(buffer) }

func (p *pngBuffers) Get() *png.EncoderBuffer {
	buffer, _ := p.pool.Get().(*png.EncoderBuffer)
	return buffer
}
