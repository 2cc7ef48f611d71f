package imaging

import (
	"fmt"
	"image"
	"io"
)

func init() {
	// Their Go decoders are either LGPL or several megabytes of WebAssembly.
	for magic, name := range map[string]string{
		"????ftyphei": "HEIC", "????ftyphev": "HEIC", "????ftypmif1": "HEIF (HEIC or AVIF)", "????ftypavi": "AVIF",
	} {
		err := fmt.Errorf("the picture is in %s format, which %w", name, errUnsupported)
		image.RegisterFormat(name, magic,
			func(io.Reader) (image.Image, error) { return nil, err },
			func(io.Reader) (image.Config, error) { return image.Config{}, err })
	}
}
