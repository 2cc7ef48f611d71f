package mpi

import "testing"

func TestRanksOnOneHostDivideItsCores(t *testing.T) {
	six := []int{0, 1, 2, 3, 4, 5}
	seats := []seat{
		{"a", six}, {"a", six}, {"a", six}, // unbound
		{"b", six[:2]}, {"b", six[2:]}, // bound
		{"c", six},
		{"d", six[:1]}, {"d", six[:1]}, // more ranks than cores
	}
	for rank, want := range []int{2, 2, 2, 2, 4, 6, 1, 1} {
		if got, _ := coresOf(seats, rank); got != want {
			t.Errorf("rank %d has %d cores, want %d", rank, got, want)
		}
	}
}
