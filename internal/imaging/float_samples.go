package imaging

import (
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/imaging/tiff"
)

// Floating-point, signed and 32-bit samples are read in a [Range16] as 16-bit ones are. They differ in having
// no one scale to fall back on, and in that NaN marks a pixel with no data, which is black.

// floatRange gives the range in which to read such a picture, or refuses one that would come out all but blank.
func (s *samples16) floatRange(model Range16) (Range16, error) {
	used := s.extent()
	scale, customary := used.scale()
	switch {
	case model == AnyRange && !customary:
		return used.values(), nil
	case model == AnyRange, model == Range16{} && customary:
		return scale, nil
	case model == Range16{}:
		return model, fmt.Errorf("its values lie in the range %v, and the model has no range for such pictures; "+
			"scale them to %v, or train or fine-tune a model on them", used.values(), scale)
	case s.mostlyOutside(model.widened(model.span())),
		customary && scale.White == 1 && used.values().span() > 0 && model.span() >= math.MaxUint8:
		return model, errFarFrom(model, used)
	}
	return model, nil
}

// scale is the black and white that pictures with these values customarily have. If they fit none, or would
// keep under 16 levels, it gives the first of their type and false. No picture is stretched by its own values.
func (e Extent) scale() (_ Range16, customary bool) {
	if e.scales == nil {
		return WholeScale, !e.narrow()
	}
	values := e.values()
	for _, ends := range e.scales {
		scale := Range16{ends[0], ends[1]}
		if scale.widened(scale.span() / rangeMargin).holds(values) { // Resampling overshoots.
			if values.span() <= 0 || values.span() >= scale.span()/fewestLevels {
				return scale, true
			}
			break
		}
	}
	return Range16{e.scales[0][0], e.scales[0][1]}, false
}

// uprightFloats is a turned copy, which keeps its alpha: white has no value until a range is chosen.
func (s *samples16) uprightFloats(orient orientation) *tiff.Float {
	from, to := s.floats, *s.floats
	to.Samples, to.Alpha = slices.Clone(from.Samples), slices.Clone(from.Alpha)
	if orient.transposed {
		to.Width, to.Height = s.height, s.width
	}
	for i := range s.width * s.height {
		x, y := orient.place(i%s.width, i/s.width, s.width, s.height)
		copy(to.Samples[(y*to.Width+x)*s.colours:], from.Samples[i*s.colours:][:s.colours])
		if from.Alpha != nil {
			to.Alpha[y*to.Width+x] = from.Alpha[i]
		}
	}
	shown, _ := s.floatRange(AnyRange)
	to.Shown = [2]float64{shown.Black, shown.White}
	return &to
}
