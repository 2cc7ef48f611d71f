package imaging

import (
	"math"
	"slices"
)

// rangeMargin is the fraction of its span by which a range reaches beyond the values seen.
const rangeMargin = 8

// Extent is the values that pictures use, apart from lone hot or dead pixels.
type Extent struct {
	all       Range16
	measured  Range16      // without the stuck values
	usesLower bool         // the lower byte is more than a copy of the upper, as it is in a widened 8-bit picture
	scales    [][2]float64 // see [tiff.Float]; nil for 16-bit pictures
}

var noExtent = Extent{all: Range16{math.Inf(1), math.Inf(-1)}, measured: Range16{math.Inf(1), math.Inf(-1)}}

// isStuck tells the two ends of the 16-bit scale, which also stand for dead columns, masks and overflow, and
// the values with which maps are filled where they have no data.
func isStuck(value float64) bool {
	return value == 0 || value == math.MaxUint16 || value == -9999 || value == math.MinInt16 || value == math.MinInt32 || math.Abs(value) >= 1e30
}

func (e Extent) union(other Extent) Extent {
	if e.scales == nil {
		e.scales = other.scales
	}
	return Extent{e.all.union(other.all), e.measured.union(other.measured), e.usesLower || other.usesLower, e.scales}
}

// values is the range that holds the content.
func (e Extent) values() Range16 {
	if e.measured.span() > 0 {
		return e.measured
	}
	return e.all // a drawing in one colour
}

// narrow reports whether keeping only the top byte would lose the content.
func (e Extent) narrow() bool {
	span := e.values().span()
	return e.usesLower && span > 0 && span < narrowSpan
}

func (s *samples16) extent() Extent {
	e := noExtent
	if s.floats != nil {
		e.usesLower, e.scales = true, s.floats.Scales
	}
	s.each(func(x, y, channel int, value float64) {
		e.usesLower = e.usesLower || int(value)%0x101 != 0
		point := Range16{value, value}
		if e.measured.holds(point) || isStuck(value) && e.all.holds(point) || math.IsNaN(value) {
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
	value := s.value(x, y, channel)
	for j := max(y-1, 0); j < min(y+2, s.height); j++ {
		for i := max(x-1, 0); i < min(x+2, s.width); i++ {
			other := s.value(i, j, channel)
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

// Extent measures a 16-bit picture. It reports false for any other.
func (p *Picture) Extent() (Extent, bool) {
	if p.sixteenBit == nil {
		return Extent{}, false
	}
	return p.sixteenBit.extent(), true
}

// ChooseRange16 gives the range that suits pictures with these extents, listed by class. besideEightBit
// says that their set has 8-bit pictures too.
func ChooseRange16(byClass [][]Extent, besideEightBit bool) Range16 {
	used := withoutOutliers(byClass)
	values := used.values()
	// Pictures that use much of the scale are meant as they are, and so are those that must match 8-bit ones.
	scale, customary := used.scale()
	if !used.usesLower || values.span() <= 0 || customary && scale.holds(values) && (values.span() > scale.span()/2 || besideEightBit) {
		return scale
	}
	if used.scales != nil {
		return values.widened(values.span() / rangeMargin)
	}
	wide := values.widened(math.Floor(values.span() / rangeMargin))
	return Range16{max(wide.Black, 0), min(wide.White, math.MaxUint16)}
}

// withoutOutliers joins the extents of pictures, less the odd one that lies far from all the rest, as
// a frame from another camera does. Each class is judged alone, so a rare one is never an outlier.
func withoutOutliers(byClass [][]Extent) Extent {
	usual := noExtent.all
	for _, extents := range byClass {
		var blacks, whites []float64
		for _, e := range extents {
			blacks, whites = append(blacks, e.values().Black), append(whites, e.values().White)
		}
		slices.Sort(blacks)
		slices.Sort(whites)
		if count := len(extents); count > 0 {
			outliers := (count + 45) / 50 // one in fifty, and none of under five
			usual = usual.union(Range16{blacks[outliers], whites[count-1-outliers]})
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
