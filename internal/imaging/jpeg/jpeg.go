// Package jpeg decodes JPEG files (ITU-T T.81) to planes of samples, at full size or straight at 1/2,
// 1/4 or 1/8. The samples are libjpeg-turbo's. Upsampling and colour conversion are the caller's.
//
// It reads the sequential and progressive processes with 8-bit samples, in Huffman or arithmetic coding.
// A sequential file is decoded a few blocks at a time. A progressive one keeps the coefficients of
// each component that needs more than its blocks' means.
package jpeg

import (
	"errors"
	"fmt"
	"io"

	"github.com/cnn/cnn/internal/kernel"
)

// Space says what the planes hold.
type Space int

// The colour spaces. Inks are inverted, as Adobe's programs write them: 255 is none.
const (
	Grey Space = iota
	YCbCr
	RGB
	CMYK
	YCCK // the YCbCr of the first three inks, not inverted, and then black
)

// Options say how much of a picture is wanted.
type Options struct {
	Shrink   int  // 1, 2, 4 or 8: the factor by which each side is smaller, rounded up
	LumaOnly bool // gives a YCbCr picture as Grey
	Threads  int  // that may share a scan with restart markers; 1 if zero
}

// Image is a decoded picture.
type Image struct {
	Width, Height int
	Space         Space
	Planes        []Plane
}

// Plane holds one component. Sample (x, y) is Pix[y*Stride+x], and covers ShrinkX x ShrinkY of the image's pixels.
type Plane struct {
	Pix              []uint8
	Stride           int
	ShrinkX, ShrinkY int
}

var errCutOff = fmt.Errorf("its pixels end early: %w", io.ErrUnexpectedEOF)

// Decoder decodes one file at a time, and keeps its memory and its tables for the next.
type Decoder struct {
	kernels *kernel.Set
	options Options
	header  Header
	tables  tables
	outputs [mostComponents]output
	planes  [mostComponents]Plane
	scan    scan
	workers []*worker
}

// NewDecoder gives a decoder that runs on a set of kernels. All sets give the same samples.
func NewDecoder(kernels *kernel.Set) *Decoder { return &Decoder{kernels: kernels} }

// Decode gives a picture that is valid until the next call. The caller bounds its size: see [Header.Memory].
func (d *Decoder) Decode(file []byte, options Options) (Image, error) {
	header, err := ReadHeader(file)
	if err != nil {
		return Image{}, err
	}
	if basis := 8 / max(options.Shrink, 1); basis*options.Shrink != 8 {
		return Image{}, fmt.Errorf("a picture cannot be decoded at 1/%d", options.Shrink)
	}
	d.header, d.options = header, options
	d.tables.reset()
	for i := range header.count {
		d.outputs[i].reset(&header, i, options)
	}
	if err := d.readScans(file); err != nil {
		return Image{}, err
	}
	img := Image{divideUp(header.Width, options.Shrink), divideUp(header.Height, options.Shrink), header.Space, d.planes[:0]}
	for i := range header.count {
		if out := &d.outputs[i]; out.size > 0 {
			if header.Progressive {
				out.transformAll(d.kernels)
			}
			img.Planes = append(img.Planes, out.plane(img.Width, img.Height))
		}
	}
	if len(img.Planes) == 1 {
		img.Space = Grey
	}
	return img, nil
}

// mostScans bounds the time that a small file can take, since each scan visits every block. Encoders write about ten.
const mostScans = 256

// readScans decodes scans, with the tables between them, until all coefficients are whole or the file ends.
func (d *Decoder) readScans(file []byte) error {
	rest, closed := file[2:], d.header.Progressive && hasEndMarker(d.header.scans)
	for scans := 0; ; {
		marker, payload, after, err := nextSegment(rest)
		switch rest = after; {
		case err != nil || marker == endOfImage && !d.hasEveryComponent():
			return errCutOff
		case marker == endOfImage: // An encoder may leave the finest bits out.
			return nil
		case marker != startOfScan:
			err = d.tables.read(marker, payload)
		case scans == mostScans:
			err = fmt.Errorf("it has over %d scans", mostScans)
		default:
			scans++
			if err = d.readScanHeader(payload); err == nil && closed && !d.scan.isWanted() {
				continue // It ends at a marker, so it is not cut off.
			}
			if err == nil {
				rest, err = d.decodeScan(rest)
			}
			if err == nil && d.isWhole() {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
}

func (d *Decoder) hasEveryComponent() bool {
	for i := range d.header.count {
		if !d.outputs[i].begun {
			return false
		}
	}
	return true
}

func (d *Decoder) isWhole() bool {
	for i := range d.header.count {
		if d.outputs[i].unfinished != 0 {
			return false
		}
	}
	return true
}

func malformed(segment string) error { return errors.New("its " + segment + " is malformed") }

func divideUp(a, b int) int { return (a + b - 1) / b }
