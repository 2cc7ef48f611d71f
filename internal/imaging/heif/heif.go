// Package heif reads the container of HEIC and AVIF files, and has libraries decode the pictures in it.
//
// The libraries weigh some megabytes, so they are not here but in package data/heif. As they are built, they
// neither turn nor crop an AVIF, drop a HEIC's alpha and leave its colours unconverted. That is done from here.
package heif

import (
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
)

// A Library is libheif or libavif. Its result, which is of the given size, is valid until the next call.
// It has 8 bits a sample, whatever the file has.
type Library func(file []byte, size image.Point) (*image.RGBA, error)

// Start gives the library for a format, "heic" or "avif", and so many bytes of memory to it.
type Start func(format string, memory int64) Library

// File is the description of a file's primary picture.
type File struct {
	Format string          // "heic" or "avif"
	Size   image.Point     // as it is coded
	Crop   image.Rectangle // the part that is shown

	// To turn that part upright, mirror its axes and then swap them. The EXIF tag only repeats this, and does not count.
	MirrorX, MirrorY, Transposed bool

	file          []byte
	colours       layer
	alpha         *layer
	premultiplied bool
}

// A layer is a picture as a grid of coded tiles, which may be one.
type layer struct {
	*item
	size, tileSize image.Point
	tiles          []*item
	columns        int
}

// Open reads the header.
func Open(file []byte) (*File, error) {
	m, err := readMeta(file)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if f.colours, err = m.layer(m.item(m.primary)); err != nil {
		return nil, err
	}
	kind := f.colours.tiles[0].kind
	if f.Format = map[string]string{"hvc1": "heic", "av01": "avif"}[kind]; f.Format == "" {
		return nil, fmt.Errorf("its picture is coded as %q, and not in HEVC or AV1", kind)
	}
	f.Size, f.Crop = f.colours.size, image.Rectangle{Max: f.colours.size}
	for _, p := range f.colours.properties {
		f.transform(p)
	}
	if id, ok := m.alphaOf(m.primary); ok {
		alpha, err := m.layer(m.item(id))
		if err != nil {
			return nil, err
		}
		f.alpha, f.premultiplied = &alpha, slices.Contains(f.colours.references["prem"], id)
	}
	return f, nil
}

func (m meta) layer(it *item) (layer, error) {
	l := layer{item: it, size: it.size(), tiles: []*item{it}, columns: 1}
	rows := 1
	if it.kind == "grid" {
		const longest = 12
		data, err := it.data(longest)
		if err != nil {
			return l, err
		}
		c := cursor{rest: data}
		wide := c.number(2)&1 != 0
		rows, l.columns = int(c.number(1))+1, int(c.number(1))+1
		l.size, l.tiles = image.Pt(side(c.twoOrFour(wide)), side(c.twoOrFour(wide))), nil
		for _, id := range it.references["dimg"] {
			l.tiles = append(l.tiles, m.item(id))
		}
	}
	if len(l.tiles) != rows*l.columns {
		return l, errors.New("its grid lacks tiles")
	}
	l.tileSize = l.tiles[0].size()
	covers := func(length, tile, count int) bool { return tile*(count-1) < length && length <= tile*count }
	if !covers(l.size.X, l.tileSize.X, l.columns) || !covers(l.size.Y, l.tileSize.Y, rows) {
		return l, errors.New("its size is missing, or is not that of its tiles")
	}
	return l, nil
}

// side keeps a length so small that products of it cannot overflow. It is still beyond any limit.
func side(length uint64) int { return int(min(length, 1<<22)) }

func (it *item) size() image.Point {
	c := cursor{rest: it.property("ispe", "")}
	c.versionAndFlags()
	return image.Pt(side(c.number(4)), side(c.number(4)))
}

// alphaOf tells alpha from a phone's other auxiliary pictures, such as depth and gain maps.
func (m meta) alphaOf(picture uint64) (alpha uint64, found bool) {
	const header = "\x00\x00\x00\x00"
	for id, it := range m.items {
		isAlpha := it.property("auxC", header+"urn:mpeg:hevc:2015:auxid:1") != nil ||
			it.property("auxC", header+"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha") != nil
		if isAlpha && slices.Contains(it.references["auxl"], picture) && (!found || id < alpha) {
			alpha, found = id, true
		}
	}
	return alpha, found
}

// transform applies a property that rotates, mirrors or crops, after those before it.
func (f *File) transform(p property) {
	c := cursor{rest: p.content}
	switch p.kind {
	case "irot":
		for range c.number(1) & 3 { // quarter turns anticlockwise
			f.mirror(true)
			f.Transposed = !f.Transposed
		}
	case "imir":
		f.mirror(c.number(1)&1 != 0)
	case "clap":
		fraction := func() float64 { return float64(int32(c.number(4))) / float64(max(c.number(4), 1)) }
		width, height, right, down := fraction(), fraction(), fraction(), fraction() // The offset is between the centres.
		if f.Transposed {
			width, height, right, down = height, width, down, right
		}
		if f.MirrorX {
			right = -right
		}
		if f.MirrorY {
			down = -down
		}
		corner := f.Crop.Min.Add(image.Pt(
			int(math.Floor(right+(float64(f.Crop.Dx())-width)/2)), int(math.Floor(down+(float64(f.Crop.Dy())-height)/2))))
		crop := image.Rectangle{corner, corner.Add(image.Pt(int(math.Round(width)), int(math.Round(height))))}
		if crop = crop.Intersect(f.Crop); !crop.Empty() {
			f.Crop = crop
		}
	}
}

// mirror swaps left and right, or else top and bottom, of the picture as it is turned so far.
func (f *File) mirror(leftAndRight bool) {
	if leftAndRight != f.Transposed {
		f.MirrorX = !f.MirrorX
	} else {
		f.MirrorY = !f.MirrorY
	}
}

// HasAlpha reports whether the picture may be transparent.
func (f *File) HasAlpha() bool { return f.alpha != nil }
