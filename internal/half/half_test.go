package half

import (
	"cmp"
	"math"
	"testing"
)

func TestWidening(t *testing.T) {
	for bits, want := range map[uint16]float64{0: 0, 1: 0x1p-24, 0x3c00: 1, 0xc100: -2.5, 0x7bff: 65504, 0xfc00: math.Inf(-1), 0x7e00: math.NaN()} {
		if got := Float16(bits); cmp.Compare(float64(got), want) != 0 {
			t.Errorf("%#x is %g, want %g", bits, got, want)
		}
	}
	if got := BFloat16(0xc020); got != -2.5 {
		t.Errorf("got %g, want -2.5", got)
	}
}
