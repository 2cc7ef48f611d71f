package data

import (
	"context"
	"math"
	"slices"
)

const (
	rangeImages       = 2000 // are measured, in equal shares of the classes,
	rangeImagesAClass = 10   // but at least this many of each
	rangeMargin       = 8    // a range reaches this fraction of its span beyond the values seen
)

// extent is the part of the 16-bit scale that pictures use, apart from lone hot or dead pixels.
type extent struct {
	all       Range16
	measured  Range16 // without the stuck values
	usesLower bool    // the lower byte is more than a copy of the upper, as it is in a widened 8-bit picture
}

var noExtent = extent{all: Range16{math.MaxUint16, 0}, measured: Range16{math.MaxUint16, 0}}

// isStuck tells the two ends of the scale, which also stand for dead columns, masks and overflow.
func isStuck(value uint16) bool { return value == 0 || value == math.MaxUint16 }

func (e extent) union(other extent) extent {
	return extent{e.all.union(other.all), e.measured.union(other.measured), e.usesLower || other.usesLower}
}

// values is the range that holds the content.
func (e extent) values() Range16 {
	if e.measured.span() > 0 {
		return e.measured
	}
	return e.all // a drawing in one ink
}

// narrow reports whether keeping only the top byte would lose the content.
func (e extent) narrow() bool {
	span := e.values().span()
	return e.usesLower && span > 0 && span < narrowSpan
}

func (s *samples16) extent() extent {
	e := noExtent
	s.each(func(x, y, channel int, value uint16) {
		e.usesLower = e.usesLower || value>>8 != value&0xff
		point := Range16{value, value}
		if e.measured.holds(point) || isStuck(value) && e.all.holds(point) {
			return
		}
		reach, backed := noExtent.all, min(2, s.width*s.height-1) // Two neighbours make a line.
		below, above := s.neighboursAround(x, y, channel)
		if below >= backed {
			reach.Black = value
		}
		if above >= backed {
			reach.White = value
		}
		if e.all = e.all.union(reach); !isStuck(value) {
			e.measured = e.measured.union(reach)
		}
	})
	return e
}

// neighboursAround counts the neighbours of a value that are at most it, and at least it.
func (s *samples16) neighboursAround(x, y, channel int) (below, above int) {
	value := s.at(x, y, channel)
	for j := max(y-1, 0); j < min(y+2, s.height); j++ {
		for i := max(x-1, 0); i < min(x+2, s.width); i++ {
			other := s.at(i, j, channel)
			if i == x && j == y || isStuck(other) && other != value {
				continue
			}
			if other <= value {
				below++
			}
			if other >= value {
				above++
			}
		}
	}
	return below, above
}

// isSixteenBit reads no more than the header. A file that cannot be read is for Prepare to report.
func (e *Example) isSixteenBit() bool {
	if e.Image != nil {
		return isSixteenBit(e.Image.ColorModel())
	}
	file, err := e.file()
	if err != nil {
		return false
	}
	header, _, err := readHeader(file)
	return err == nil && isSixteenBit(header.ColorModel)
}

// Range16 measures the range that suits the set's 16-bit images, on a sample that takes in every
// class and is the same each time. It is zero if a first look finds no such image.
func (s *Set) Range16() Range16 {
	order := s.profileOrder()
	probes := slices.Concat(order[:min(len(order), profileImages)], s.firstOfEachClass(order, profileImagesAClass))
	found := make([]bool, len(probes))
	_ = inParallel(context.Background(), len(probes), nil, func(_ *resizer, i int) { found[i] = s.items[probes[i]].isSixteenBit() })
	if !slices.Contains(found, true) {
		return Range16{}
	}

	sample := s.firstOfEachClass(order, max(rangeImages/len(s.classes), rangeImagesAClass))
	sample = slices.Compact(slices.Sorted(slices.Values(append(sample, probes...))))
	extents, eightBit := make([]*extent, len(sample)), make([]bool, len(sample))
	_ = inParallel(context.Background(), len(sample), nil, func(_ *resizer, i int) {
		_ = s.items[sample[i]].view(Preprocess{Width: 1, Height: 1, Range16: wholeScale}, func(pic *picture) {
			if eightBit[i] = pic.sixteenBit == nil; !eightBit[i] {
				extents[i] = new(pic.sixteenBit.extent())
			}
		})
	})
	byClass := make([][]extent, len(s.classes))
	for i, e := range extents {
		if label := s.Label(sample[i]); e != nil {
			byClass[label] = append(byClass[label], *e)
		}
	}
	used := withoutStrays(byClass)
	values := used.values()
	// Pictures that use much of the scale are meant as they are, and so are those that must match 8-bit ones.
	if !used.usesLower || values.span() <= 0 || values.span() > math.MaxUint16/2 || !used.narrow() && slices.Contains(eightBit, true) {
		return wholeScale
	}
	return values.widened(values.span() / rangeMargin)
}

// withoutStrays joins the extents of pictures, less the odd one that lies far from all the rest, as
// a frame from another camera does. Each class is judged alone, so a rare one is never a stray.
func withoutStrays(byClass [][]extent) extent {
	usual := noExtent.all
	for _, extents := range byClass {
		var blacks, whites []uint16
		for _, e := range extents {
			blacks, whites = append(blacks, e.values().Black), append(whites, e.values().White)
		}
		slices.Sort(blacks)
		slices.Sort(whites)
		if count := len(extents); count > 0 {
			strays := (count + 45) / 50 // one in fifty, and none of under five
			usual = usual.union(Range16{blacks[strays], whites[count-1-strays]})
		}
	}
	near, joined := usual.widened(usual.span()), noExtent
	for _, e := range slices.Concat(byClass...) {
		if near.holds(e.values()) || usual.span() <= 0 {
			joined = joined.union(e)
		}
	}
	return joined
}
