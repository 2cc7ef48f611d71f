package data

import (
	"errors"
	"image"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/imaging"
)

// Part is one of a data set's own splits.
type Part string

// The parts. Data with no splits is all Train.
const (
	Train      Part = "train"
	Validation Part = "val"
	Test       Part = "test"
)

// Example is one labelled picture. Give either Image or Read.
type Example struct {
	Name  string // for messages; its place in the list if empty
	Class string
	Part  Part   // Train if empty
	Group string // examples of one group stay on one side of a split

	Image image.Image
	Read  func() ([]byte, error) // returns an image file; it may be called again, and beside other examples' Read

	path      string // below the data set's root, with slashes
	subfolder string // the first folder below its class's
	tableRow  bool   // from an IDX or CSV file of pixels, so no frame of a camera
}

// Hash identifies an image by its content: the XXH64 of its file, or of its pixels if it has no
// file. Models store these, so they are the same in every release.
type Hash = uint64

// view calls use with the example's picture, in enough detail for target and in its 16-bit range.
func (e *Example) view(target imaging.Target, use func(*imaging.Picture)) error {
	if e.Image != nil {
		return imaging.ViewImage(e.Image, target, use)
	}
	file, err := e.file()
	if err != nil {
		return err
	}
	return imaging.View(file, target, use)
}

// viewAndHash is view, which hashes the content too from the same reading of it.
func (e *Example) viewAndHash(target imaging.Target, use func(*imaging.Picture)) (hash Hash, err error) {
	if e.Image != nil {
		err = e.view(target, func(pic *imaging.Picture) {
			hash = xxhash.Sum64(imaging.Pixels(e.Image))
			use(pic)
		})
		return hash, err
	}
	file, err := e.file()
	if err != nil {
		return 0, err
	}
	return xxhash.Sum64(file), imaging.View(file, target, use)
}

// file returns the example as an image file.
func (e *Example) file() ([]byte, error) {
	switch {
	case e.Image != nil:
		return imaging.EncodePNG(e.Image)
	case e.Read != nil:
		return e.Read()
	default:
		return nil, errors.New("no image was given")
	}
}

// Decode returns an image file's picture, upright and laid over white, as an [*image.Gray] or
// an [*image.RGBA]; or, if it has 16 bits, as an [*image.Gray16] or an [*image.RGBA64].
func Decode(file []byte) (img image.Image, err error) {
	err = imaging.View(file, imaging.FullSize, func(pic *imaging.Picture) { img = pic.Image() })
	return img, err
}
