package data

import (
	"errors"
	"image"
	"io"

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

	// Classes, if it is not nil, takes the place of Class and makes the set multi-label. It may be empty.
	Classes []string

	Image image.Image
	Read  func() ([]byte, error) // returns an image file; it may be called again, and beside other examples' Read

	path      string // below the data set's root, with slashes
	subfolder string // the first folder below its class's
	tableRow  bool   // from an IDX or CSV file of pixels, so no frame of a camera
	source    int    // its place among the paths of OpenAll

	open   func() (io.ReadCloser, error) // reads a file piece by piece; may be nil
	origin *Example                      // the same in all views of a set, also in those that change Group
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

// pixelHash is the hash of an example whose Image is within the limits.
func (e *Example) pixelHash() Hash { return xxhash.Sum64(imaging.Pixels(e.Image)) }

// checkedPixelHash is pixelHash for any Image. One that is refused has the hash 0, and Prepare reports it.
func (e *Example) checkedPixelHash() (hash Hash) {
	_ = e.view(imaging.FullSize, func(*imaging.Picture) { hash = e.pixelHash() })
	return hash
}

func exampleOfFile(file []byte) *Example {
	return &Example{Read: func() ([]byte, error) { return file, nil }}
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
