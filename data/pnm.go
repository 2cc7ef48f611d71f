package data

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
)

// The Netpbm formats are P1 to P3 (bits, grey and colour as text) and P4 to P6 (the same in binary).
// They are read here because the library that we tried fails whenever the first pixel's byte is also a space.
func init() {
	for kind := 1; kind <= 6; kind++ {
		image.RegisterFormat("pnm", fmt.Sprint("P", kind), decodePNM, decodePNMConfig)
	}
}

// pnmReader keeps its first error, and reads zeros from then on.
type pnmReader struct {
	r                    *bufio.Reader
	err                  error
	kind                 byte
	width, height, white int
}

func newPNMReader(r io.Reader) *pnmReader {
	p := &pnmReader{r: bufio.NewReader(r), white: 1}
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

func (p *pnmReader) next() (b byte) {
	if p.err == nil {
		b, p.err = p.r.ReadByte()
	}
	return b
}

func (p *pnmReader) skipComment() {
	for p.err == nil {
		if b := p.next(); b == '\n' || b == '\r' {
			return
		}
	}
}

// digit skips spaces and comments, and reads one digit.
func (p *pnmReader) digit() int {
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
func (p *pnmReader) number() int {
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
func (p *pnmReader) row(levels []uint8) {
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
			levels[i] = clampByte((value*255 + p.white/2) / p.white)
		}
	}
}

func (p *pnmReader) sampleBytes() int { return 1 + min(p.white>>8, 1) }

func (p *pnmReader) channels() int {
	if p.kind == '3' || p.kind == '6' {
		return 3
	}
	return 1
}

func (p *pnmReader) config() image.Config {
	models := [2][2]color.Model{{color.GrayModel, color.Gray16Model}, {color.RGBAModel, color.RGBA64Model}}
	return image.Config{ColorModel: models[p.channels()/3][p.sampleBytes()-1], Width: p.width, Height: p.height}
}

func decodePNMConfig(r io.Reader) (image.Config, error) {
	p := newPNMReader(r)
	return p.config(), p.err
}

func decodePNM(r io.Reader) (image.Image, error) {
	p := newPNMReader(r)
	if err := cmp.Or(p.err, checkSize(p.width, p.height)); err != nil {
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
	case color.Gray16Model:
		return &image.Gray16{Pix: pixels, Stride: len(row), Rect: bounds}, nil
	case color.RGBA64Model:
		img := image.NewRGBA64(bounds)
		for i := range p.width * p.height {
			copy(img.Pix[8*i:], pixels[6*i:][:6])
			img.Pix[8*i+6], img.Pix[8*i+7] = 255, 255
		}
		return img, nil
	}
	return toImage(pixels, p.width, p.height, p.channels()), nil
}
