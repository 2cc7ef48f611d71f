package nn

import (
	"cmp"
	"math"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

func TestWeightsBeyondTheMemoryAreNotDrawn(t *testing.T) {
	_, err := drawn(0)("dense.weight", nil, int(limit.Memory()/8), nil)
	if err == nil || !strings.Contains(setting.WithFlags(err), "smaller --size") {
		t.Errorf("half of the memory was asked for, and the error is %v", err)
	}
}

func TestLargestMagnitudeAtEveryPlace(t *testing.T) {
	for _, outlier := range []float64{-2, 3, math.Inf(-1), math.NaN()} {
		for place := range 11 {
			values := noise(11)
			values[place] = float32(outlier)
			if got := float64(largestMagnitude(values)); cmp.Compare(got, math.Abs(outlier)) != 0 {
				t.Errorf("with %g at %d, got %g", outlier, place, got)
			}
		}
	}
}
