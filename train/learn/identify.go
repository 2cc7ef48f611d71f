package learn

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/imaging"
)

// imageID is a hash of an image's pixels, so a file that was only saved again is the same image.
type imageID string

// identified is an arrival that can be stored.
type identified struct {
	stream.Arrival
	id        imageID
	extension string
	// topBytes is the id of a 16-bit image's top bytes alone, under which older folders have it.
	topBytes imageID
}

// event has its time as precise as the log keeps it.
func (i identified) event() labelEvent { return labelEvent{i.Label, i.Time.Truncate(time.Microsecond)} }

func identify(arrival stream.Arrival) (result identified, err error) {
	result.Arrival = arrival
	if result.Label, err = CleanLabel(arrival.Label); err != nil {
		return result, err
	}
	picture, err := data.Decode(arrival.Image)
	if err != nil {
		return result, err
	}
	_, format, err := image.DecodeConfig(bytes.NewReader(arrival.Image))
	result.id, result.extension = idOf(picture), "."+strings.Replace(format, "jpeg", "jpg", 1)
	if model := picture.ColorModel(); model == color.Gray16Model || model == color.RGBA64Model {
		top := image.NewRGBA(picture.Bounds())
		draw.Draw(top, top.Rect, picture, top.Rect.Min, draw.Src)
		result.topBytes = idOf(top)
	}
	return result, err
}

func idOf(picture image.Image) imageID {
	hash := sha256.New() // Writing to it cannot fail.
	_, _ = fmt.Fprint(hash, picture.Bounds().Size())
	switch picture := picture.(type) { // Frames of a sensor may differ in one low byte.
	case *image.Gray16:
		_, _ = hash.Write(picture.Pix)
	case *image.RGBA64:
		_, _ = hash.Write(picture.Pix)
	default:
		_, _ = hash.Write(imaging.Pixels(picture))
	}
	return imageID(hex.EncodeToString(hash.Sum(nil)[:16]))
}

// hashesOf gives both forms of a [data.Hash].
func hashesOf(e example) (hashes [2]data.Hash, err error) {
	file, err := e.read()
	if err != nil {
		return hashes, err
	}
	picture, err := data.Decode(file)
	if err != nil {
		return hashes, err
	}
	return [2]data.Hash{xxhash.Sum64(file), xxhash.Sum64(imaging.Pixels(picture))}, nil
}
