// Package mpitest runs the ranks of a job as goroutines, so that tests need no MPI.
package mpitest

import (
	"math"
	"slices"
	"sync"

	"github.com/cnn/cnn/internal/mpi"
)

// Run calls work for each of so many ranks at once, and gives what each returned.
func Run[T any](ranks int, work func(*mpi.Group) (T, error)) ([]T, []error) {
	results, errs := make([]T, ranks), make([]error, ranks)
	var running sync.WaitGroup
	for rank, transport := range Connect(ranks) {
		running.Go(func() { results[rank], errs[rank] = work(mpi.NewGroup(transport, 1)) })
	}
	running.Wait()
	return results, errs
}

// Connect gives each rank's end of a transport. Ranks that make different calls panic.
func Connect(ranks int) (ends []mpi.Collectives) {
	wires := make([][]chan any, ranks)
	for from := range wires {
		for range ranks {
			wires[from] = append(wires[from], make(chan any, 1))
		}
		ends = append(ends, &end{from, wires})
	}
	return ends
}

type end struct {
	rank  int
	wires [][]chan any // [from][to]
}

func (e *end) Rank() int { return e.rank }

func (e *end) Size() int { return len(e.wires) }

func (e *end) Close() {}

func (e *end) Gather(message []byte) [][]byte { return gather(e, message) }

func (e *end) Sum(values []float32) {
	all := gather(e, values)
	clear(values)
	for _, theirs := range all {
		if len(theirs) != len(values) {
			panic("the ranks sum tensors of different sizes")
		}
		for i, value := range theirs {
			values[i] += value
		}
	}
}

// SumRounded cuts the sums to bfloat16, so that a test sees what was sent this way.
func (e *end) SumRounded(values []float32) {
	e.Sum(values)
	for i, sum := range values {
		values[i] = math.Float32frombits(math.Float32bits(sum) &^ 0xffff)
	}
}

func gather[T any](e *end, mine []T) (all [][]T) {
	for _, wire := range e.wires[e.rank] {
		wire <- slices.Clone(mine)
	}
	for _, from := range e.wires {
		all = append(all, (<-from[e.rank]).([]T))
	}
	return all
}
