package data

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Part is one of a data set's own splits.
type Part string

// The parts. Data with no splits is all Train.
const (
	Train      Part = "train"
	Validation Part = "val"
	Test       Part = "test"
)

// Example is one labelled picture. Give either Image or Read.
type Example struct {
	Name  string // for messages; its place in the list if empty
	Class string
	Part  Part   // Train if empty
	Group string // examples of one group stay on one side of a split

	Image image.Image
	Read  func() ([]byte, error) // returns an image file; it may be called again, and beside other examples' Read

	path      string // below the data set's root, with slashes
	subfolder string // the first folder below its class's
	tableRow  bool   // from an IDX or CSV file of pixels, so no frame of a camera
}

// Hash identifies an image by its content: the XXH64 of its file, or of its pixels if it has no
// file. Models store these, so they are the same in every release.
type Hash = uint64

// view lends the example's picture to use, in enough detail for target and in its 16-bit range.
func (e *Example) view(target Preprocess, use func(*picture)) error {
	if e.Image != nil {
		if err := checkSize(e.Image.Bounds().Dx(), e.Image.Bounds().Dy()); err != nil {
			return err
		}
		pic, err := pictureIn(e.Image, target)
		if err == nil {
			use(&pic)
		}
		return err
	}
	file, err := e.file()
	if err != nil {
		return err
	}
	return viewFile(file, target, use)
}

// viewAndHash is view, which hashes the content too from the same reading of it.
func (e *Example) viewAndHash(target Preprocess, use func(*picture)) (hash Hash, err error) {
	if e.Image != nil {
		err = e.view(target, func(pic *picture) {
			hash = xxhash.Sum64(Pixels(e.Image))
			use(pic)
		})
		return hash, err
	}
	file, err := e.file()
	if err != nil {
		return 0, err
	}
	return xxhash.Sum64(file), viewFile(file, target, use)
}

// Pixels gives the bytes that tell a picture from others: its rows in grey or RGBA, laid over white.
// They are 8-bit, except where that would lose a 16-bit picture's content. Do not change them.
func Pixels(img image.Image) []byte {
	if isSixteenBit(img.ColorModel()) {
		if samples := newSamples16(img); samples.extent().narrow() {
			return newSamples16(samples.upright(orientation{})).pix
		}
	}
	if rgba, ok := img.(*image.RGBA); ok && rgba.Stride == 4*rgba.Rect.Dx() && rgba.Opaque() {
		return rgba.Pix[:rgba.Stride*rgba.Rect.Dy()]
	}
	pic := newPicture(img)
	if pic.space != greySpace {
		return pic.image().(*image.RGBA).Pix
	}
	if grey := pic.planes[0]; grey.stride == pic.width {
		return grey.pix[:pic.width*pic.height]
	}
	return pic.image().(*image.Gray).Pix
}

// file returns the example as an image file.
func (e *Example) file() ([]byte, error) {
	switch {
	case e.Image != nil:
		img := e.Image
		switch img.(type) {
		case *image.YCbCr, *image.NYCbCrA, *image.CMYK: // Package png would give them 16 bits.
			pic := newPicture(img)
			img = pic.image()
		}
		var file bytes.Buffer
		err := pngEncoder.Encode(&file, img)
		return file.Bytes(), err
	case e.Read != nil:
		return e.Read()
	default:
		return nil, errors.New("no image was given")
	}
}

// pngEncoder reuses its compressors, since making one costs far more than encoding a digit.
var pngEncoder = png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: new(pngBuffers)}

type pngBuffers struct{ pool sync.Pool }

func (p *pngBuffers) Put(buffer *png.EncoderBuffer) { p.pool.Put(buffer) }

func (p *pngBuffers) Get() *png.EncoderBuffer {
	buffer, _ := p.pool.Get().(*png.EncoderBuffer)
	return buffer
}
