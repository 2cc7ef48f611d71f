package data

import (
	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/nearcopy"
)

// description is what one decoding tells of an image, besides its pixels.
type description struct {
	hash          Hash
	width, height int
	thumbnail     *nearcopy.Thumbnail    // nil for a row of a table
	fingerprints  []nearcopy.Fingerprint // without their class
}

// describe reads an example once. It calls fit with the picture at the scale that a prediction for target
// has, and look, if that is not nil, with the one that the description is of.
//
// A description must be nearly the same for every target, so it is taken in colour, and from at least
// [nearcopy.LeastSide] pixels a side. Only a small picture for a smaller target is decoded twice for that.
func (e *Example) describe(r *imaging.Resizer, target imaging.Target, fit, look func(*imaging.Picture)) (d description, err error) {
	if e.Image == nil {
		file, err := e.file()
		if err != nil {
			return d, err
		}
		d.hash, e = xxhash.Sum64(file), exampleOfFile(file)
	}
	summarise := func(pic *imaging.Picture) {
		d.width, d.height = pic.Size()
		if e.Image != nil {
			d.hash = e.pixelHash()
		}
		if !e.tableRow {
			d.thumbnail = nearcopy.NewThumbnail(r, pic)
			d.fingerprints = nearcopy.Fingerprints(r, pic, d.thumbnail)
		}
		if look != nil {
			look(pic)
		}
	}
	coarse := false
	target.Channels = 3
	err = e.view(target, func(pic *imaging.Picture) {
		fit(pic)
		if coarse = pic.ReducedBelow(nearcopy.LeastSide); !coarse {
			summarise(pic)
		}
	})
	if coarse {
		target.Width, target.Height, target.Fit = nearcopy.LeastSide, nearcopy.LeastSide, imaging.Squash
		err = e.view(target, summarise)
	}
	return d, err
}

// isLarge reports whether a picture takes so much longer to decode than its pixels for target take to
// store and fetch, that those are worth keeping outside the cache.
func isLarge(width, height int, target imaging.Target) bool {
	return width*height >= max(500_000, 4*target.Width*target.Height)
}
