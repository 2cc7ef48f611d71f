// Package kernel holds the micro-kernels of the CPU back end and of resizing, in plain Go.
//
// Each file has one kind of routine: the type of its arguments, the method of [Set] that calls it, and
// its portable twin, which is its specification. The generator in gen writes the same routines in
// assembly into avx512, avx2 and neon, and package dispatch picks those that the processor runs.
//
// Assembly checks no bounds. Strides and offsets count float32 values, and channels come in whole vectors.
package kernel

//go:generate go run ./gen

import (
	"unsafe"

	"github.com/cnn/cnn/internal/kernel/winograd"
)

// Set is the micro-kernels of one instruction set.
type Set struct {
	Name  string
	Lanes int // values in a vector

	isa      ISA
	routines Routines
}

// Routines is the dispatch table of a [Set].
type Routines struct {
	Gemm       [Precisions][][]func(*Gemm) // [precision][vectors-1][rows-1]; nil for a precision that the set lacks
	Adjacent   [Precisions][]func(*Gemm)   // one vector wide, for a depth of adjacent offsets; may be nil
	Pairs      [Precisions][]func(*Gemm)   // one vector wide, for rows that come in pairs; may be nil
	VNNI       [][]func(*Gemm)             // for Gemm[Int8], where AVX2 has AVX-VNNI
	Depthwise  [][]func(*Gemm)             // [vectors-1][rows-1]
	Maps       [MapOps]MapRoutines
	Activated  [ActivatedOps][Activations]MapRoutines
	Transform  map[winograd.Tile]*Transforms
	SGD, Adam  func(*Update)
	IDCT       [9]func(*IDCT)    // by the size of the result; may be nil
	Interleave func(*Interleave) // nil where there is no bfloat16

	LayerNorm, LayerNormBackward  func(*LayerNorm)
	QuantiseRows, QuantiseColumns func(*Quantise) // nil where there is no int16

	// Routines on pixels may be nil.
	Resample            func(*Resample)
	Transpose           func(*Transpose)
	Upsample            func(*Upsample)
	PackRGB, YCbCrToRGB func(*Colours)
	Unfilter            [RowFilters]func(*Unfilter) // any may be nil
}

// NewSet makes a set of the routines that were written for an instruction set.
func NewSet(isa ISA, routines Routines) *Set {
	return &Set{Name: isa.Name, Lanes: isa.Lanes, isa: isa, routines: routines}
}

// onStack hides p from escape analysis, which gives up at a call through a table and would
// allocate every routine's arguments. No routine keeps them.
func onStack[T any](p *T) *T {
	address := uintptr(unsafe.Pointer(p))
	return *(**T)(unsafe.Pointer(&address))
}
