//go:build mpi

package mpi

/*
#cgo pkg-config: ompi-c
#cgo CFLAGS: -O3
#include "openmpi.h"
*/
import "C"

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"unsafe"
)

// world is MPI_COMM_WORLD. Its default error handler ends the job, so no call returns an error.
type world struct {
	rank, size      C.int
	closing, closed chan struct{}
	halves          []C.uint16_t // scratch
}

func connect() (Collectives, error) {
	// Left to itself Open MPI sums in place along a tree, whose root carries all the bytes again at
	// each level. With Rabenseifner's method a rank sends under twice the tensor, however many there are.
	const algorithm, rabenseifner = "OMPI_MCA_coll_libnbc_iallreduce_algorithm", "3"
	if os.Getenv(algorithm) == "" {
		if err := os.Setenv(algorithm, rabenseifner); err != nil {
			return nil, err
		}
	}
	w, threaded := &world{closing: make(chan struct{}), closed: make(chan struct{})}, make(chan bool)
	go func() {
		runtime.LockOSThread() // The thread that starts MPI must be the one to end it.
		var rank, size C.int
		ok := C.start(&rank, &size) != 0
		w.rank, w.size = rank, size
		threaded <- ok
		<-w.closing
		C.MPI_Finalize()
		close(w.closed)
	}()
	if !<-threaded {
		w.Close()
		return nil, errors.New("this MPI takes calls from one thread only; use one with MPI_THREAD_SERIALIZED")
	}
	return w, nil
}

func (w *world) Rank() int { return int(w.rank) }

func (w *world) Size() int { return int(w.size) }

func (w *world) Sum(values []float32) { C.sum((*C.float)(&values[0]), C.int(len(values))) }

func (w *world) SumRounded(values []float32) {
	w.halves = slices.Grow(w.halves[:0], len(values))[:len(values)]
	C.sum_rounded((*C.float)(&values[0]), &w.halves[0], C.int(len(values)))
}

func (w *world) Gather(message []byte) [][]byte {
	lengths, all := make([]C.int64_t, w.size), make([][]byte, w.size)
	C.gather_length(C.int64_t(len(message)), &lengths[0])
	for rank, length := range lengths {
		if all[rank] = message; rank != w.Rank() {
			all[rank] = make([]byte, length)
		}
		for part := range slices.Chunk(all[rank], 1<<30) { // MPI counts in 32 bits.
			C.broadcast(unsafe.Pointer(&part[0]), C.int(len(part)), C.int(rank))
		}
	}
	return all
}

func (w *world) Close() {
	close(w.closing)
	<-w.closed
}
