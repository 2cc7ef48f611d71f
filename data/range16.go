package data

import (
	"context"
	"io"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
)

// Range16 says which values of a 16-bit picture become black and white. Cameras and scanners often
// use so little of the scale that the top byte alone holds nothing. It serves a TIFF's floating-point,
// signed and 32-bit samples too. 8-bit pictures are not affected.
type Range16 struct {
	Black float64 `json:"black"`
	White float64 `json:"white"`
}

func (r Range16) String() string { return imaging.Range16(r).String() }

// Suits reports whether pictures that need the other range keep their extremes and their detail in this one.
func (r Range16) Suits(other Range16) bool { return imaging.Range16(r).Suits(imaging.Range16(other)) }

// learntTopBytes gives the 16-bit values on whose top bytes a model with no range was trained, if its
// statistics show that: its pictures were all but flat, and at this level.
func (p Preprocess) learntTopBytes() imaging.Range16 {
	const flat = 0.05 // the least deviation that training stores
	if len(p.Mean) == 0 || len(p.Std) == 0 || slices.Max(p.Std) > flat {
		return imaging.Range16{}
	}
	return imaging.AroundLevel(uint16(p.Mean[0] * math.MaxUint16))
}

const (
	rangeImages       = 2000 // are measured, in equal shares of the classes,
	rangeImagesAClass = 10   // but at least this many of each
)

// Range16 measures the range that suits the set's 16-bit images, on a sample that takes in every
// class and is the same each time. It is zero if a first look finds no such image.
func (s *Set) Range16() Range16 {
	order := s.profileOrder()
	probes := slices.Concat(order[:min(len(order), profileImages)], s.firstOfEachClass(order, profileImagesAClass))
	found := make([]bool, len(probes))
	_ = inParallel(context.Background(), len(probes), nil, func(_ *imaging.Resizer, i int) { found[i] = s.items[probes[i]].isSixteenBit() })
	if !slices.Contains(found, true) {
		return Range16{}
	}

	sample := s.firstOfEachClass(order, max(rangeImages/max(len(s.classes), 1), rangeImagesAClass))
	sample = slices.Compact(slices.Sorted(slices.Values(append(sample, probes...))))
	extents, eightBit := make([]*imaging.Extent, len(sample)), make([]bool, len(sample))
	_ = inParallel(context.Background(), len(sample), nil, func(_ *imaging.Resizer, i int) {
		_ = s.items[sample[i]].view(imaging.FullSize, func(pic *imaging.Picture) {
			if extent, ok := pic.Extent(); ok {
				extents[i] = &extent
			} else {
				eightBit[i] = true
			}
		})
	})
	byClass := make([][]imaging.Extent, len(s.strata()))
	for i, e := range extents {
		if label := s.stratum(sample[i]); e != nil {
			byClass[label] = append(byClass[label], *e)
		}
	}
	return Range16(imaging.ChooseRange16(byClass, slices.Contains(eightBit, true)))
}

// isSixteenBit looks only at the header. A file that cannot be read is for Prepare to report.
func (e *Example) isSixteenBit() bool {
	if e.Image != nil {
		return imaging.IsSixteenBit(e.Image.ColorModel())
	}
	header, _, err := imaging.ReadHeader(e.start())
	if err != nil { // A header can lie anywhere in its file.
		file, _ := e.file()
		header, _, err = imaging.ReadHeader(file)
	}
	return err == nil && imaging.IsSixteenBit(header.ColorModel)
}

// start gives enough of a file to hold a camera's metadata and header, or nil if it can only be read whole.
func (e *Example) start() []byte {
	const length = 128 << 10
	if e.open == nil {
		return nil
	}
	r, err := e.open()
	if err != nil {
		return nil
	}
	defer func() { _ = r.Close() }()
	start, _ := io.ReadAll(io.LimitReader(r, length))
	return start
}
