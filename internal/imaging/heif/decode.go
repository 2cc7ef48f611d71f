package heif

import (
	"image"
	"image/draw"
	"slices"
)

func area(size image.Point) int64 { return int64(size.X) * int64(size.Y) }

// isDeep reports whether a picture has over 8 bits a sample, by its decoder's configuration.
func (it *item) isDeep() bool {
	hevc, av1 := it.property("hvcC", ""), it.property("av1C", "")
	return len(hevc) > 17 && hevc[17]&7 != 0 || len(av1) > 2 && av1[2]&0x40 != 0
}

// libraryMemory is what the library is given, which is above what it was seen to take.
// libheif is shown one tile at a time, and libavif all of them.
func (f *File) libraryMemory() int64 {
	const fixed, border = 8 << 20, 256
	const subsampled420, morePlanes = 0x0c, 12
	size, bytesAPixel := f.colours.tileSize, int64(24)
	if f.Format == "avif" {
		size.X, size.Y = max(size.X, f.Size.X), max(size.Y, f.Size.Y)
		if av1 := f.colours.tiles[0].property("av1C", ""); len(av1) < 3 || av1[2]&subsampled420 != subsampled420 {
			bytesAPixel += morePlanes
		}
		if f.alpha != nil {
			bytesAPixel += morePlanes
		}
	}
	if f.alpha != nil {
		size.X, size.Y = max(size.X, f.alpha.tileSize.X), max(size.Y, f.alpha.tileSize.Y)
	}
	if f.colours.tiles[0].isDeep() {
		bytesAPixel += bytesAPixel / 2
	}
	return fixed + 4*int64(len(f.file)) + bytesAPixel*area(size.Add(image.Pt(border, border)))
}

// Memory estimates the bytes that [File.Decode] holds at once.
func (f *File) Memory() int64 {
	need := f.libraryMemory()
	if f.Format == "heic" {
		if need += 4*area(f.Size) + 4*int64(len(f.file)); f.alpha != nil {
			need += 4 * area(f.alpha.size)
		}
	}
	return need
}

// Decode gives the part of the picture that is shown, not yet upright.
func (f *File) Decode(start Start) (_ image.Image, err error) {
	library := start(f.Format, f.libraryMemory())
	var img *image.RGBA
	if f.Format == "avif" {
		img, err = library(f.file, f.Size)
	} else {
		img, err = f.decodeHEVC(library)
	}
	if err != nil {
		return nil, err
	}
	if f.premultiplied { // Lossy coding can leave a colour above its alpha, which would overflow in blending.
		for pixel := range slices.Chunk(img.Pix, 4) {
			pixel[0], pixel[1], pixel[2] = min(pixel[0], pixel[3]), min(pixel[1], pixel[3]), min(pixel[2], pixel[3])
		}
	}
	return img.SubImage(f.Crop), nil
}

// decodeHEVC gives premultiplied colours, as libavif does.
func (f *File) decodeHEVC(library Library) (*image.RGBA, error) {
	img, err := f.decodeLayer(library, &f.colours, nil)
	if err != nil || f.alpha == nil {
		return img, err
	}
	alpha, err := f.decodeLayer(library, f.alpha, fullRange)
	if err != nil {
		return nil, err
	}
	for y := range f.Size.Y {
		for x := range f.Size.X { // Alpha may be of another size.
			opacity := alpha.Pix[alpha.PixOffset(x*f.alpha.size.X/f.Size.X, y*f.alpha.size.Y/f.Size.Y)]
			pixel := img.Pix[img.PixOffset(x, y):][:4]
			if pixel[3] = opacity; !f.premultiplied {
				for c, level := range pixel[:3] {
					pixel[c] = uint8((int(level)*int(opacity) + 127) / 255)
				}
			}
		}
	}
	return img, nil
}

// decodeLayer takes the colour description that it is given, or else the tile's, the grid's or the coded stream's.
func (f *File) decodeLayer(library Library, l *layer, colours []byte) (*image.RGBA, error) {
	img := image.NewRGBA(image.Rectangle{Max: l.size})
	allowance := 4 * len(f.file) // Tiles may share their data, but time must follow the file's size.
	for i, tile := range l.tiles {
		coded, err := tile.data(min(len(f.file), allowance))
		if err != nil {
			return nil, err
		}
		allowance -= len(coded)
		description := colours
		for _, it := range []*item{tile, l.item} {
			if description == nil {
				description = it.property("colr", "nclx")
			}
		}
		decoded, err := library(asRGBFile(coded, tile.property("hvcC", ""), description, l.tileSize), l.tileSize)
		if err != nil {
			return nil, err
		}
		corner := image.Pt(i%l.columns*l.tileSize.X, i/l.columns*l.tileSize.Y)
		draw.Draw(img, decoded.Rect.Add(corner), decoded, image.Point{}, draw.Src)
	}
	return img, nil
}

// Colour descriptions: primaries, transfer, matrix and range.
var (
	fullRange = []byte("nclx\x00\x02\x00\x02\x00\x06\x80")
	plainRGB  = []byte("nclx\x00\x02\x00\x02\x00\x00\x80")
)

// asRGBFile makes a file of one tile. It is wrapped in a 1x1 grid that is described as RGB, which is the
// one way to have this build of libheif apply the tile's matrix, range and depth.
func asRGBFile(coded, configuration, colours []byte, size image.Point) []byte {
	const grid, tile, essential = 1, 2, 0x80
	layout := slices.Concat([]byte{0, 1, 0, 0}, u32(size.X, size.Y))
	properties := [][]byte{box("ispe", u32(0, size.X, size.Y)), box("colr", plainRGB), box("hvcC", configuration), box("free")}
	if colours != nil {
		properties[3] = box("colr", colours)
	}
	start := box("ftyp", []byte("heic"), u32(0), []byte("mif1heic"))
	data := box("mdat", layout, coded)
	offset := len(start) + len(data) - len(layout) - len(coded)
	return slices.Concat(start, data, box("meta", u32(0),
		box("hdlr", u32(0, 0), []byte("pict"), u32(0, 0, 0), []byte{0}),
		box("pitm", u32(0), u16(grid)),
		box("iinf", u32(0), u16(2),
			box("infe", u32(2<<24), u16(grid, 0), []byte("grid\x00")),
			box("infe", u32(2<<24), u16(tile, 0), []byte("hvc1\x00"))),
		box("iloc", u32(0), u16(0x4400, 2),
			u16(grid, 0, 1), u32(offset, len(layout)),
			u16(tile, 0, 1), u32(offset+len(layout), len(coded))),
		box("iref", u32(0), box("dimg", u16(grid, 1, tile))),
		box("iprp", box("ipco", properties...), box("ipma", u32(0, 2),
			u16(grid), []byte{2, 1, 2},
			u16(tile), []byte{3, 1, essential | 3, 4}))))
}
