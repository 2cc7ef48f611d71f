// Package pnm decodes the Netpbm formats: P1 to P3 (bits, grey and colour as text) and P4 to P6 (the
// same in binary). Importing it registers them with package image.
//
// The library that we tried fails whenever the first pixel's byte is also a space.
package pnm

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"

	"github.com/cnn/cnn/internal/limit"
)

func init() {
	for kind := 1; kind <= 6; kind++ {
		image.RegisterFormat("pnm", fmt.Sprint("P", kind), decode, decodeConfig)
	}
}

// reader keeps its first error, and reads zeros from then on.
type reader struct {
	r                    *bufio.Reader
	err                  error
	kind                 byte
	width, height, white int
}

func newReader(r io.Reader) *reader {
	p := &reader{r: bufio.NewReader(r), white: 1}
	p.next()
	p.kind = p.next()
	p.width, p.height = p.number(), p.number()
	if p.kind != '1' && p.kind != '4' {
		p.white = p.number()
	}
	if p.white < 1 || p.white > 0xffff {
		p.err = cmp.Or(p.err, errors.New("its largest value is not between 1 and 65535"))
	}
	return p
}

func (p *reader) next() (b byte) {
	if p.err == nil {
		b, p.err = p.r.ReadByte()
	}
	return b
}

func (p *reader) skipComment() {
	for p.err == nil {
		if b := p.next(); b == '\n' || b == '\r' {
			return
		}
	}
}

// digit skips spaces and comments, and reads one digit.
func (p *reader) digit() int {
	for p.err == nil {
		switch b := p.next(); {
		case b == '#':
			p.skipComment()
		case b >= '0' && b <= '9':
			return int(b - '0')
		case b > ' ':
			p.err = fmt.Errorf("found %q in place of a number", b)
		}
	}
	return 0
}

// number reads a number and the one byte, or the comment, that ends it.
func (p *reader) number() int {
	const tooLarge = 1 << 24
	value := p.digit()
	for p.err == nil {
		b, err := p.r.ReadByte()
		if b == '#' {
			p.skipComment()
		}
		if err != nil || b < '0' || b > '9' {
			break
		}
		value = min(10*value+int(b-'0'), tooLarge)
	}
	return value
}

// row reads one row's samples, scaled to the whole of 8 bits or of 16, big-endian. In a file of bits, 1 is black.
func (p *reader) row(levels []uint8) {
	var bits byte
	for i := range len(levels) / p.sampleBytes() {
		var value int
		switch {
		case p.kind == '1':
			value = 1 - p.digit()
		case p.kind == '4':
			if i%8 == 0 {
				bits = p.next()
			}
			value = 1 - int(bits>>(7-i%8)&1)
		case p.kind < '4':
			value = p.number()
		case p.white > 255:
			value = int(p.next())<<8 | int(p.next())
		default:
			value = int(p.next())
		}
		if p.white > 255 {
			binary.BigEndian.PutUint16(levels[2*i:], uint16((min(value, p.white)*0xffff+p.white/2)/p.white))
		} else {
			levels[i] = uint8(min(max((value*255+p.white/2)/p.white, 0), 255))
		}
	}
}

func (p *reader) sampleBytes() int { return 1 + min(p.white>>8, 1) }

func (p *reader) channels() int {
	if p.kind == '3' || p.kind == '6' {
		return 3
	}
	return 1
}

func (p *reader) config() image.Config {
	models := [2][2]color.Model{{color.GrayModel, color.Gray16Model}, {color.RGBAModel, color.RGBA64Model}}
	return image.Config{ColorModel: models[p.channels()/3][p.sampleBytes()-1], Width: p.width, Height: p.height}
}

func decodeConfig(r io.Reader) (image.Config, error) {
	p := newReader(r)
	return p.config(), p.err
}

func decode(r io.Reader) (image.Image, error) {
	p := newReader(r)
	if err := cmp.Or(p.err, limit.CheckImageSize(p.width, p.height)); err != nil {
		return nil, err
	}
	var pixels []uint8 // grows with the content, not on the header's word
	row := make([]uint8, p.width*p.channels()*p.sampleBytes())
	for range p.height {
		if p.row(row); p.err != nil {
			return nil, p.err
		}
		pixels = append(pixels, row...)
	}
	bounds := image.Rect(0, 0, p.width, p.height)
	switch p.config().ColorModel {
	case color.GrayModel:
		return &image.Gray{Pix: pixels, Stride: len(row), Rect: bounds}, nil
	case color.Gray16Model:
		return &image.Gray16{Pix: pixels, Stride: len(row), Rect: bounds}, nil
	case color.RGBAModel:
		return &image.RGBA{Pix: withAlpha(pixels, 1), Stride: 4 * p.width, Rect: bounds}, nil
	}
	return &image.RGBA64{Pix: withAlpha(pixels, 2), Stride: 8 * p.width, Rect: bounds}, nil
}

// withAlpha turns RGB into opaque RGBA.
func withAlpha(rgb []uint8, sampleBytes int) []uint8 {
	rgba := bytes.Repeat([]uint8{255}, len(rgb)/3*4)
	for i := range len(rgb) / (3 * sampleBytes) {
		copy(rgba[4*sampleBytes*i:], rgb[3*sampleBytes*i:][:3*sampleBytes])
	}
	return rgba
}
