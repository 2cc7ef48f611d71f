// Package mpi lets the processes of one job, its ranks, work in step. Only [Join] needs Open MPI, and
// only with the build tag mpi.
package mpi

import (
	"slices"
)

// Collectives is all that a Group needs of a transport. Every rank makes the same calls in the same
// order, one at a time. A transport that fails ends the job.
type Collectives interface {
	Rank() int
	Size() int
	// Sum replaces each value by its sum over the ranks, with the same bits on each.
	Sum(values []float32)
	// SumRounded is Sum in bfloat16, which halves the bytes.
	SumRounded(values []float32)
	// Gather gives every rank's message, in the order of the ranks.
	Gather(message []byte) [][]byte
	Close()
}

// Group is a job's ranks as one of them sees them. A nil Group is a process that works alone.
//
// A rank that fails goes straight to Meet with its error. The others hear of it wherever they next
// meet or gather, so none waits for ever, and after that all such calls fail at once.
type Group struct {
	transport  Collectives
	cores      int
	neighbours int
	failure    error
}

// NewGroup makes a group whose rank may use so many cores; 0 means all.
func NewGroup(transport Collectives, cores int) *Group {
	return &Group{transport: transport, cores: cores, neighbours: 1}
}

// Rank is this process's number, from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.transport.Rank()
}

// Size is the number of ranks.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return g.transport.Size()
}

// Cores is this rank's share of its host's cores, or 0 for all of them.
func (g *Group) Cores() int {
	if g == nil {
		return 0
	}
	return g.cores
}

// Neighbours is the number of ranks on this rank's host, itself included.
func (g *Group) Neighbours() int {
	if g == nil {
		return 1
	}
	return g.neighbours
}

// Close waits until every rank has called it.
func (g *Group) Close() {
	if g != nil {
		g.transport.Close()
	}
}

// Sum replaces each value by its sum over the ranks. They must have met since one could last fail.
func (g *Group) Sum(values []float32) { g.sumBy(Collectives.Sum, values) }

func (g *Group) sumBy(sum func(Collectives, []float32), values []float32) {
	if g == nil {
		return
	}
	const piece = 1 << 20 // The transport's own buffers then stay small, and in the cache.
	for part := range slices.Chunk(values, piece) {
		sum(g.transport, part)
	}
}
