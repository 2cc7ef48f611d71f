package nearcopy

import "github.com/cnn/cnn/internal/imaging"

const thumbnailSide = 16

// LeastSide is the fewest pixels a side to which a decoder may reduce a picture whose thumbnail and
// fingerprints are taken. With fewer, they would depend on the decoder's scale.
const LeastSide = 4 * thumbnailSide

// Thumbnail is a picture reduced to what tells near-copies apart. It is taken from the whole
// frame, so a split hardly depends on the network's input. Its fields are exported for package gob.
type Thumbnail struct {
	Levels   [thumbnailSide * thumbnailSide]uint8
	Mean     float64
	Energy   float64    // the sum of squared differences from the mean
	SortKeys [3]float64 // brightness, and its slope across and down: near-copies are near in each
}

// NewThumbnail reduces a picture.
func NewThumbnail(r *imaging.Resizer, pic *imaging.Picture) *Thumbnail {
	t := new(Thumbnail)
	r.Fit(t.Levels[:], pic, imaging.Target{Width: thumbnailSide, Height: thumbnailSide, Channels: 1})
	for _, level := range t.Levels {
		t.Mean += float64(level) / cells // exact, as cells is a power of two
	}
	t.SortKeys[0] = t.Mean
	for i, level := range t.Levels {
		deviation := float64(level) - t.Mean
		t.Energy += deviation * deviation
		t.SortKeys[1] += deviation * float64(i%thumbnailSide)
		t.SortKeys[2] += deviation * float64(i/thumbnailSide)
	}
	return t
}
