//go:build mpi

package mpi

/*
#cgo pkg-config: ompi-c
#include <mpi.h>
#include <stdint.h>
#include <time.h>

// MPI's own wait spins, and would take a core from the backward pass. It also moves bytes only
// while it is called, so this calls it in bursts. A quick burst has moved nothing, and doubles the sleep.
static void await(MPI_Request request) {
	const long shortest = 25000, longest = 800000; // nanoseconds
	struct timespec pause = {0, shortest};
	for (;;) {
		double start = MPI_Wtime();
		for (int tests = 0, done = 0; tests < 8; tests++) {
			MPI_Test(&request, &done, MPI_STATUS_IGNORE);
			if (done) return;
		}
		if (MPI_Wtime() - start > 50e-6) {
			pause.tv_nsec = shortest;
			continue;
		}
		nanosleep(&pause, NULL);
		if (pause.tv_nsec < longest) pause.tv_nsec *= 2;
	}
}

static int start(int *rank, int *size) {
	int provided;
	MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, rank);
	MPI_Comm_size(MPI_COMM_WORLD, size);
	return provided >= MPI_THREAD_SERIALIZED;
}

static void sum(float *values, int count) {
	MPI_Request request;
	MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, &request);
	await(request);
}

static void gather_length(int64_t length, int64_t *lengths) {
	MPI_Request request;
	MPI_Iallgather(&length, 1, MPI_INT64_T, lengths, 1, MPI_INT64_T, MPI_COMM_WORLD, &request);
	await(request);
}

static void broadcast(void *bytes, int count, int from) {
	MPI_Request request;
	MPI_Ibcast(bytes, count, MPI_BYTE, from, MPI_COMM_WORLD, &request);
	await(request);
}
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
