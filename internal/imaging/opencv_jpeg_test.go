//go:build opencv

package imaging

import (
	"fmt"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestReducedDecodingAgreesWithGo(t *testing.T) {
	file := datatest.JPEG(datatest.Scene(1, 803, 597))
	for side, shrink := range map[int]int{300: 1, 90: 2, 40: 4, 16: 8} {
		for _, fit := range []Fit{Squash, Crop, Pad} {
			p := Target{Height: side, Width: side, Channels: 3, Fit: fit}
			if fit == Squash {
				expect.NoError(t, View(file, p, func(pic *Picture) { expect.Equal(t, "reduction", pic.planes[0].shrinkX, shrink) }))
			}
			want, pic := make([]uint8, p.Len()), must(decodeFullSize(file, "jpeg", Target{}))
			new(Resizer).Fit(want, &pic, p)
			expect.Within(t, fmt.Sprint(side, fit), must(fitFile(p, file)), want, 4)
		}
	}
}
