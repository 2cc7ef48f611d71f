package dense

import (
	"slices"
	"testing"

	"gorgonia.org/tensor"
)

func TestValuesAreRowMajorHoweverStored(t *testing.T) {
	matrix := func() *tensor.Dense { return Wrap([]int{2, 3}, []float32{1, 2, 3, 4, 5, 6}) }
	transposed := matrix()
	if err := transposed.T(); err != nil {
		t.Fatal(err)
	}
	sliced, err := matrix().Slice(nil, tensor.S(1, 3))
	if err != nil {
		t.Fatal(err)
	}
	for given, want := range map[*tensor.Dense][]float32{
		matrix(): {1, 2, 3, 4, 5, 6}, transposed: {1, 4, 2, 5, 3, 6}, sliced.(*tensor.Dense): {2, 3, 5, 6}, Wrap([]int{1}, []float32{7}): {7},
	} {
		if got, err := Values(given); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	for _, bad := range []*tensor.Dense{nil, tensor.New(tensor.WithBacking([]float64{1, 2}))} {
		if _, err := Values(bad); err == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
