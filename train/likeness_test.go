package train

import (
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
)

func TestNearestNeighboursAreOtherRows(t *testing.T) {
	if got, want := nearestNeighbours([]float32{0, 0, 9, 9, 1, 0, 7, 9, 3, 3}, 2), []int{2, 3, 0, 1, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Small classes of damaged files can be most of the sample, and little of the set.
func TestAnUnreadableSampleHasNoLikeness(t *testing.T) {
	damaged := func() ([]byte, error) { return []byte("no image"), nil }
	images := must(data.New([]data.Example{{Class: "a", Read: damaged}, {Class: "b", Read: damaged}}))
	if alike, err := likeness(t.Context(), images, data.Range16{}); alike != 0 || err != nil {
		t.Errorf("got %g and %v", alike, err)
	}
}
