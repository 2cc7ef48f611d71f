// Package tiff decodes the first full-size page of a TIFF or BigTIFF file.
//
//	strip or tile --decompress--> rows of bytes --unpack, undo the predictor--> samples --canvas--> image
//
// golang.org/x/image/tiff and its fork github.com/hhrutter/tiff read no BigTIFF, planar or floating-point file, and
// their parts cannot be used alone. So the layout is ours. LZW, Deflate and Zstandard are libraries'.
package tiff

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/cnn/cnn/internal/limit"
)

// The photometric interpretations that are read.
const (
	whiteIsZero = 0
	blackIsZero = 1
	rgb         = 2
	palette     = 3
	cmyk        = 5
	yCbCr       = 6
)

// The sample formats that are more than unsigned integers.
const (
	signed   = 2
	floating = 3
)

// The predictors.
const (
	horizontalPredictor = 2
	floatPredictor      = 3
)

// UnsupportedError names a feature of a sound file that is not read.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) }

func unsupported(format string, args ...any) error {
	return UnsupportedError(fmt.Sprintf(format, args...))
}

// Page is the checked layout of one picture. Its pixels are stored in blocks, which are strips or tiles.
type Page struct {
	Width, Height int

	directory
	photometric, compression, predictor int
	sampleFormat, bits, samples         int
	colours                             int // the first so many samples of a pixel
	alpha                               int // the sample that is alpha, or 0
	premultiplied                       bool
	planes                              int         // 1, or a plane of blocks for each sample
	block                               image.Point // in pixels
	subsampling                         image.Point // of chroma that is not inside a JPEG
	offsets, lengths                    field
}

// Open reads the tags of the first page that is neither a thumbnail nor a mask, or else of the very first.
func Open(file []byte) (*Page, error) {
	const thumbnailOrMask, pagesSearched = 1 | 4, 16
	first, err := firstDirectory(file)
	if err != nil {
		return nil, err
	}
	p := &Page{directory: first}
	for d, i := first, 0; err == nil && i < pagesSearched; i++ {
		if d.first(tagSubfileType, 0)&thumbnailOrMask == 0 {
			p.directory = d
			break
		}
		if d.next == 0 {
			break
		}
		d, err = d.at(d.next)
	}
	p.Width, p.Height = p.first(tagWidth, 0), p.first(tagHeight, 0)
	for _, read := range []func() error{p.readSamples, p.readColours, p.readCompression, p.readBlocks} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Metadata gives the page's orientation tag, which is 0 if absent, and its XMP packet.
func (p *Page) Metadata() (orientation uint16, xmp []byte) {
	return uint16(p.first(tagOrientation, 0)), p.field(tagXMP).data
}

func (p *Page) readSamples() error {
	p.samples, p.bits, p.sampleFormat = p.first(tagSamplesPerPixel, 1), p.first(tagBitsPerSample, 1), p.first(tagSampleFormat, 1)
	if p.samples < 1 || p.samples > limit.TIFFSamples {
		return unsupported("%d samples a pixel", p.samples)
	}
	for i, depths := 0, p.field(tagBitsPerSample); i < p.samples; i++ {
		if p.value(depths, i, p.bits) != p.bits {
			return unsupported("samples of unequal depths")
		}
	}
	const complexInteger = 5
	switch {
	case p.sampleFormat >= complexInteger:
		return unsupported("complex samples")
	case p.sampleFormat == floating && !slices.Contains([]int{16, 32, 64}, p.bits):
		return unsupported("%d-bit floating-point samples", p.bits)
	case p.bits < 1 || p.bits > 32 && p.bits != 64:
		return unsupported("%d-bit samples", p.bits)
	}
	return nil
}

func (p *Page) readColours() error {
	const premultipliedAlpha, plainAlpha = 1, 2
	usual := blackIsZero
	if p.bits == 1 {
		usual = whiteIsZero
	}
	p.photometric, p.colours = p.first(tagPhotometric, usual), 1
	switch p.photometric {
	case whiteIsZero, blackIsZero, palette:
	case rgb, yCbCr:
		p.colours = 3
	case cmyk:
		p.colours = 4
	default:
		return unsupported("colours of photometric interpretation %d", p.photometric)
	}
	if p.samples < p.colours {
		return errors.New("its pixels have too few samples for their colours")
	}
	extras := p.field(tagExtraSamples)
	for i := range min(extras.count(), p.samples-p.colours) {
		if kind := p.value(extras, i, 0); p.alpha == 0 && (kind == premultipliedAlpha || kind == plainAlpha) {
			p.alpha, p.premultiplied = max(p.colours, p.samples-extras.count())+i, kind == premultipliedAlpha
		}
	}
	if p.photometric == rgb && p.samples == 4 && extras.count() == 0 { // OpenCV writes alpha so.
		p.alpha = 3
	}
	if p.photometric == blackIsZero && p.samples >= 3 && (p.alpha == 0 || p.alpha >= 3) { // GDAL writes bands so.
		p.photometric, p.colours = rgb, 3
	}
	switch {
	case p.photometric > rgb && p.IsFloat(), p.photometric == yCbCr && p.bits != 8, p.photometric == palette && p.bits > 16:
		return unsupported("samples of this type in photometric interpretation %d", p.photometric)
	case p.photometric == palette && p.field(tagColourMap).count() < 3<<p.bits:
		return errors.New("its palette is missing")
	}
	return nil
}

func (p *Page) readCompression() error {
	p.compression, p.predictor, p.subsampling = p.first(tagCompression, uncompressed), 1, image.Pt(1, 1)
	if p.photometric == yCbCr && p.compression != jpegCompression {
		factors := p.field(tagSubsampling)
		p.subsampling = image.Pt(p.value(factors, 0, 2), p.value(factors, 1, 2))
	}
	switch p.compression {
	case uncompressed, packBits:
	case lzwCompression, deflate, oldDeflate, zstandard:
		p.predictor = p.first(tagPredictor, 1)
	case modifiedHuffman, group3, group4:
		if p.bits != 1 || p.samples != 1 {
			return errors.New("it is a fax, but not black and white")
		}
	case jpegCompression:
		if p.bits != 8 {
			return unsupported("%d-bit JPEG compression", p.bits)
		}
	default:
		return unsupported("%s compression", compressionName(p.compression))
	}
	if p.predictor > floatPredictor || p.predictor == floatPredictor && p.bits%8 != 0 {
		return unsupported("predictor %d", p.predictor)
	}
	return nil
}

func (p *Page) readBlocks() error {
	const planar, mostSide = 2, 1 << 20
	if p.planes = 1; p.first(tagPlanar, 1) == planar {
		p.planes = p.samples
	}
	p.block = image.Pt(p.first(tagTileWidth, 0), p.first(tagTileHeight, 0))
	if p.block.X == 0 {
		p.block = image.Pt(p.Width, p.Height)
		if rows := p.first(tagRowsPerStrip, 0); rows > 0 {
			p.block.Y = min(rows, p.Height)
		}
	}
	if p.offsets, p.lengths = p.field(tagTileOffsets), p.field(tagTileBytes); p.offsets.count() == 0 {
		p.offsets, p.lengths = p.field(tagStripOffsets), p.field(tagStripBytes)
	}
	if min(p.Width, p.Height, p.block.X, p.block.Y) < 1 || max(p.block.X, p.block.Y) > mostSide {
		return errors.New("its size, or that of its tiles, is out of range")
	}
	if factors := []int{1, 2, 4}; p.isSubsampled() && (p.planes > 1 || p.samples != 3 || p.predictor > 1 ||
		!slices.Contains(factors, p.subsampling.X) || !slices.Contains(factors, p.subsampling.Y)) {
		return unsupported("chroma that is subsampled in this way")
	}
	across, down := p.grid()
	if float64(across)*float64(down)*float64(p.blockBytes()) > limit.TIFFBytes { // A few bytes may stand for any number.
		return unsupported("over %d GiB of samples", limit.TIFFBytes>>30)
	}
	if p.offsets.count() < across*down*p.planes {
		return errors.New("some of its strips or tiles are missing")
	}
	return nil
}

// IsFloat reports whether the page decodes to a [*Float].
func (p *Page) IsFloat() bool {
	return p.sampleFormat == signed || p.sampleFormat == floating || p.bits > 16
}

func (p *Page) isSubsampled() bool { return p.subsampling != image.Pt(1, 1) }

// grid is the number of blocks along each side.
func (p *Page) grid() (across, down int) {
	return divideUp(p.Width, p.block.X), divideUp(p.Height, p.block.Y)
}

// rowSamples is the number of samples in a row of a block.
func (p *Page) rowSamples() int { return p.block.X * p.samples / p.planes }

func (p *Page) rowBytes() int { return divideUp(p.rowSamples()*p.bits, 8) }

func (p *Page) blockBytes() int { return p.rowBytes() * p.block.Y }

func divideUp(a, b int) int { return (a + b - 1) / b }
