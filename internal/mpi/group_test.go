package mpi_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/mpi/mpitest"
)

func TestBucketsSumTensorsOfAnySize(t *testing.T) {
	_, errs := mpitest.Run(3, func(g *mpi.Group) (any, error) {
		random, buckets := rand.New(rand.NewPCG(1, 2)), g.NewBuckets()
		for count := range 12 {
			tensors := make([][]float32, count)
			for i := range tensors {
				tensors[i] = make([]float32, random.IntN(2<<random.IntN(21)))
				for k := range tensors[i] {
					tensors[i][k] = float32((i + k%999) << g.Rank())
				}
				buckets.Add(tensors[i])
			}
			buckets.Wait()
			for i, tensor := range tensors {
				for k, sum := range tensor {
					if sum != float32((i+k%999)*7) {
						t.Errorf("value %d of tensor %d is %g", k, i, sum)
						break
					}
				}
			}
		}
		return nil, g.Meet(nil)
	})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// If Add waited for the sum, or Wait started it, this would never end.
func TestBucketsSumWhileTheCallerGoesOn(t *testing.T) {
	ends := mpitest.Connect(2)
	buckets := mpi.NewGroup(ends[0], 1).NewBuckets()
	mine, theirs := slices.Repeat([]float32{1}, 1<<19), slices.Repeat([]float32{2}, 1<<19)
	buckets.Add(mine)
	ends[1].Sum(theirs)
	if buckets.Wait(); mine[0] != 3 || theirs[0] != 3 {
		t.Errorf("the sums are %g and %g", mine[0], theirs[0])
	}
}

func TestAFailureReachesEveryRank(t *testing.T) {
	full := errors.New("the disk is full")
	for _, c := range []struct {
		errs []error
		want []string
	}{
		{[]error{nil, full, nil}, []string{"rank 1: the disk is full", "the disk is full", "rank 1: the disk is full"}},
		{[]error{mpi.ErrElsewhere, mpi.ErrElsewhere, full}, []string{"rank 2: the disk is full", "rank 2: the disk is full", "the disk is full"}},
		{[]error{nil, context.Canceled}, []string{"context canceled", "context canceled"}},
	} {
		_, errs := mpitest.Run(len(c.errs), func(g *mpi.Group) (any, error) {
			err := c.errs[g.Rank()]
			if err == nil {
				_, err = g.Gather([]byte("work"))
			}
			return nil, g.Meet(g.Meet(err))
		})
		for rank, err := range errs {
			if err == nil || err.Error() != c.want[rank] {
				t.Errorf("rank %d has %v, want %s", rank, err, c.want[rank])
			}
		}
	}
}

func TestAgreeNamesWhatDiffers(t *testing.T) {
	_, errs := mpitest.Run(3, func(g *mpi.Group) (any, error) {
		return nil, g.Agree(map[string]string{"the seed": "1", "the size": strconv.Itoa(g.Rank() / 2)}, "no", "mend it")
	})
	for _, err := range errs {
		if want := `no: the size is "0" on rank 0 and "1" on rank 2; mend it`; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOnlyLargeTensorsAreRounded(t *testing.T) {
	const fine = 1 + 1.0/4096 // beyond bfloat16
	sums, _ := mpitest.Run(2, func(g *mpi.Group) ([3]float32, error) {
		exact, rounded, small := slices.Repeat([]float32{fine}, 1<<19), slices.Repeat([]float32{fine}, 1<<19), []float32{fine}
		buckets := g.NewBuckets()
		buckets.Add(exact)
		buckets.AddRounded(rounded)
		buckets.AddRounded(small)
		buckets.Wait()
		return [3]float32{exact[0], rounded[0], small[0]}, nil
	})
	if want := [3]float32{2 * fine, 2, 2 * fine}; sums[0] != want || sums[1] != want {
		t.Errorf("the sums are %v, want %v", sums, want)
	}
}
