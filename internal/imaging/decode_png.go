package imaging

import (
	"bytes"
	"image/color"
)

var pngFormat = format{magics: []string{"\x89PNG\r\n\x1a\n"}, newDecoder: func() decoder { return pngDecoder{} }}

type pngDecoder struct{ registeredDecoder }

func (pngDecoder) memory(file []byte, h header, _ Target) int64 {
	const interlacing = 28 // its place in the first chunk
	model := h.ColorModel
	if _, paletted := model.(color.Palette); !paletted && bytes.Contains(file, []byte("tRNS")) { // one colour is transparent
		if model = color.NRGBAModel; IsSixteenBit(h.ColorModel) {
			model = color.NRGBA64Model
		}
	}
	decoded, copied := bytesAPixel(model)
	if model == color.RGBAModel {
		copied = 0 // It has no alpha.
	}
	if file[interlacing] != 0 {
		copied += decoded // the seven passes
	}
	return (decoded + copied) * int64(h.Width) * int64(h.Height)
}
