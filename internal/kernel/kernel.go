// Package kernel holds the inner loops of the engine and of resizing: one table of them for each instruction set.
//
// The assembly is written once, in gen, for all instruction sets. Each routine has a portable twin
// beside the type that describes its arguments, and the twin is its specification. Routines check
// no bounds. Strides and offsets count float32 values, and channels come in whole vectors.
package kernel

//go:generate go run ./gen

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unsafe"

	"github.com/cnn/cnn/internal/kernel/winograd"
)

// Set is the table of routines for one instruction set.
type Set struct {
	Name  string
	Lanes int // values in a vector

	gemm      [precisions][][]func(*Gemm) // [precision][vectors-1][rows-1]
	adjacent  [precisions][]func(*Gemm)   // one vector wide, for a depth that comes in runs; may be nil
	pairs     [precisions][]func(*Gemm)   // one vector wide, for rows that come in pairs; may be nil
	lanewise  [][]func(*Gemm)             // [vectors-1][rows-1]
	maps      [mapOps]mapRoutines
	activated [activatedOps][activations]mapRoutines
	transform map[winograd.Tile]*Transforms
	sgd, adam func(*Update)
	pair      func(*Pairing)  // nil where there is no bfloat16
	weigh     func(*Weighing) // may be nil
}

// Available lists the sets that this processor runs, fastest first. The last is portable Go.
func Available() []*Set {
	return append(native(), portable("portable", 8, []int{4}))
}

// Twin is portable Go with the vector and tile sizes of s. Unlike s, it checks every bound.
func (s *Set) Twin() *Set {
	rows := make([]int, len(s.gemm[Float32]))
	for i := range rows {
		rows[i] = s.TileRows(i + 1)
	}
	twin := portable(s.Name+" twin", s.Lanes, rows)
	for p := range precisions {
		if s.Has(p) {
			twin.gemm[p] = twin.gemm[Float32] // it looks at the precision itself
		}
		if s.pairs[p] != nil {
			twin.pairs[p] = pairTwins(len(s.pairs[p]))
		}
	}
	return twin
}

// Best is the fastest available set, or the fastest one no later than what the variable CNN_ISA names.
// With an error it is the portable one.
func Best() (*Set, error) {
	names := []string{"avx512", "avx2", "neon", "portable"}
	ceiling := strings.ToLower(os.Getenv("CNN_ISA"))
	sets := Available()
	if ceiling != "" && !slices.Contains(names, ceiling) {
		return sets[len(sets)-1], fmt.Errorf("CNN_ISA is %q; use one of %s", ceiling, strings.Join(names, ", "))
	}
	allowed := func(s *Set) bool { return slices.Index(names, s.Name) >= slices.Index(names, ceiling) }
	return sets[slices.IndexFunc(sets, allowed)], nil
}

func portable(name string, lanes int, tileRows []int) *Set {
	s := &Set{Name: name, Lanes: lanes, sgd: sgdTwin, adam: adamTwin, pair: pairTwin}
	s.addGemmTwins(tileRows)
	s.addMapTwins()
	s.addTransformTwins()
	return s
}

// onStack hides p from escape analysis, which gives up at a call through a table and would
// allocate every routine's arguments. No routine keeps them.
func onStack[T any](p *T) *T {
	address := uintptr(unsafe.Pointer(p))
	return *(**T)(unsafe.Pointer(&address))
}
