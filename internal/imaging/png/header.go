package png

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
)

// Signature is how every PNG file begins.
const Signature = "\x89PNG\r\n\x1a\n"

// ErrCutOff says that a file ends before its last pixel.
var ErrCutOff = errors.New("it ends before its last pixel")

// A colourType says which samples a pixel has.
type colourType uint8

const (
	grey      colourType = 0
	rgb       colourType = 2
	indexed   colourType = 3
	greyAlpha colourType = 4
	rgbAlpha  colourType = 6
)

// colourTypes has the samples in a pixel, and the sum of the bit depths that they may have.
var colourTypes = [256]struct{ samples, depths int }{
	grey: {1, 1 | 2 | 4 | 8 | 16}, rgb: {3, 8 | 16}, indexed: {1, 1 | 2 | 4 | 8}, greyAlpha: {2, 8 | 16}, rgbAlpha: {4, 8 | 16},
}

// Header is a file's first chunk.
type Header struct {
	Width, Height int
	depth         int // bits in a sample
	colour        colourType
	interlaced    bool
}

// ReadHeader needs only the start of a file.
func ReadHeader(file []byte) (Header, error) {
	h, _, err := cutHeader(file)
	return h, err
}

func cutHeader(file []byte) (h Header, rest []byte, err error) {
	if len(file) < len(Signature) || string(file[:len(Signature)]) != Signature {
		return h, nil, errors.New("it lacks PNG's signature")
	}
	first, rest := cutChunk(file[len(Signature):])
	switch {
	case !first.whole():
		return h, nil, ErrCutOff
	case !first.is("IHDR") || len(first.data) != 13:
		return h, nil, errors.New("it does not begin with a header chunk")
	case first.damaged():
		return h, nil, errors.New("its header has a wrong checksum")
	}
	width, height := binary.BigEndian.Uint32(first.data), binary.BigEndian.Uint32(first.data[4:])
	compression, filtering, interlacing := first.data[10], first.data[11], first.data[12]
	h = Header{Width: int(width), Height: int(height), depth: int(first.data[8]), colour: colourType(first.data[9]), interlaced: interlacing == 1}
	switch {
	case min(width, height) == 0 || max(width, height) > math.MaxInt32:
		err = fmt.Errorf("its size is given as %d by %d pixels", width, height)
	case h.depth&(h.depth-1) != 0 || h.depth&colourTypes[h.colour].depths == 0:
		err = fmt.Errorf("PNG has no colour type %d of %d bits", h.colour, h.depth)
	case compression != 0 || filtering != 0 || interlacing > 1:
		err = errors.New("its method of compression, filtering or interlacing is unknown")
	}
	return h, rest, err
}

// Config is the header in the terms of package image. A palette counts as RGBA.
func (h Header) Config() image.Config {
	model := color.NRGBAModel
	switch {
	case h.colour == grey && h.depth == 16:
		model = color.Gray16Model
	case h.colour == grey:
		model = color.GrayModel
	case h.depth == 16:
		model = color.NRGBA64Model
	}
	return image.Config{Width: h.Width, Height: h.Height, ColorModel: model}
}

// rowBytes is the stored size of so many pixels.
func (h Header) rowBytes(pixels int) int {
	return (pixels*colourTypes[h.colour].samples*h.depth + 7) / 8
}
