package imaging

import (
	"cmp"

	"github.com/cnn/cnn/internal/limit"
)

var tiffFormat = format{magics: []string{"II*\x00", "MM\x00*"}, newDecoder: func() decoder { return tiffDecoder{} }}

type tiffDecoder struct{ registeredDecoder }

// memory adds a strip or tile, which is unpacked into a buffer that grows by doubling.
func (d tiffDecoder) memory(file []byte, h header, target Target) int64 {
	tags, height := tiffFile(file), int64(h.Height)
	strip := int64(h.Width) * min(cmp.Or(int64(tags.value(tiffRowsPerStrip)), height), height)
	tile := int64(min(tags.value(tiffTileWidth), limit.ImageSide)) * int64(min(tags.value(tiffTileLength), limit.ImageSide))
	decoded, _ := bytesAPixel(h.ColorModel)
	return d.registeredDecoder.memory(file, h, target) + 4*decoded*cmp.Or(tile, strip) + int64(len(file))
}

func (tiffDecoder) decode(file []byte, h header, target Target) (Picture, error) {
	img, err := tiffFile(file).decode()
	if err != nil {
		return Picture{}, explainDecoding(h.format, err)
	}
	return pictureFor(img, target)
}
