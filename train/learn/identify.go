package learn

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"image"
	"image/color"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
)

// imageID is a hash of an image's pixels, so a file that was only saved again is the same image.
type imageID string

// identified is an arrival that can be stored.
type identified struct {
	stream.Arrival
	id        imageID
	extension string
	// topBytes is the id of a 16-bit image's top bytes, by which older folders have it. Frames of a
	// sensor may differ only below those, so its own id is a hash of its file.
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
	hash := sha256.New() // Writing to it cannot fail.
	_, _ = fmt.Fprint(hash, picture.Bounds().Size())
	_, _ = hash.Write(pixels(picture))
	header, format, err := image.DecodeConfig(bytes.NewReader(arrival.Image))
	result.id, result.extension = idOf(hash.Sum(nil)), "."+strings.Replace(format, "jpeg", "jpg", 1)
	if model := header.ColorModel; model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model {
		sum := sha256.Sum256(arrival.Image)
		result.id, result.topBytes = idOf(sum[:]), result.id
	}
	return result, err
}

func idOf(sum []byte) imageID { return imageID(hex.EncodeToString(sum[:16])) }

// pixels are the bytes of what [data.Decode] returns.
func pixels(picture image.Image) []byte {
	if grey, isGrey := picture.(*image.Gray); isGrey {
		return grey.Pix
	}
	return picture.(*image.RGBA).Pix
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
	return [2]data.Hash{xxhash.Sum64(file), xxhash.Sum64(pixels(picture))}, nil
}
