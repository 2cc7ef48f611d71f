package imaging

import (
	"fmt"
	"image"
	"image/color"
	"strings"

	"github.com/cnn/cnn/internal/imaging/heif"
	"github.com/cnn/cnn/internal/limit"
)

var heifFormat = format{
	magics:     []string{"????ftyphei", "????ftyphev", "????ftypmif", "????ftypmsf1", "????ftypavi"},
	newDecoder: func() decoder { return new(heifDecoder) },
}

// StartHEIF is set by importing package data/heif.
var StartHEIF heif.Start

type heifDecoder struct{ file *heif.File }

func (d *heifDecoder) readHeader(file []byte) (h header, err error) {
	if d.file, err = heif.Open(file); err != nil {
		return header{format: "HEIC or AVIF"}, err
	}
	f := d.file
	shown := image.Config{ColorModel: color.RGBAModel, Width: f.Crop.Dx(), Height: f.Crop.Dy()}
	return header{shown, f.Format, orientation{f.MirrorX, f.MirrorY, f.Transposed}}, limit.CheckImageSize(f.Size.X, f.Size.Y)
}

func (d *heifDecoder) memory(_ []byte, h header, _ Target) int64 {
	need := d.file.Memory()
	if d.file.HasAlpha() {
		_, copied := bytesAPixel(h.ColorModel)
		need += copied * int64(h.Width) * int64(h.Height)
	}
	return need
}

func (d *heifDecoder) decode(_ []byte, h header, target Target) (Picture, error) {
	if StartHEIF == nil {
		return Picture{}, fmt.Errorf(`the picture is in %s format, which this program does not read; convert it to JPEG, `+
			`or add import _ "github.com/cnn/cnn/data/heif"`, strings.ToUpper(h.format))
	}
	img, err := d.file.Decode(StartHEIF)
	if err != nil {
		return Picture{}, explainDecoding(h.format, err)
	}
	return pictureFor(img, target)
}
