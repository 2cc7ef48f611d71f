// Package cpu is the back end for the host's own cores.
//
// Planning fuses operations, gives each convolution an algorithm, and gives every buffer its place
// in one arena. After its first run a plan allocates nothing.
package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// Device is the host's processor. Its training plans are [backend.DataParallel].
type Device struct{}

// Capabilities are those of the instruction set in use: avx512, avx2, neon or portable. The variable CNN_ISA caps it.
func (Device) Capabilities() backend.Capabilities {
	set, err := dispatch.Best()
	if err != nil {
		return backend.Capabilities{ISA: "none"}
	}
	return backend.Capabilities{ISA: set.Name, BFloat16: set.Has(kernel.BFloat16), Int8: set.Has(kernel.Int8)}
}

// NewInference implements [backend.Device].
func (Device) NewInference(g *graph.Graph, o backend.Options) (backend.Inference, error) {
	return newInference(g, optionsOf(o))
}

// NewTraining implements [backend.Device].
func (Device) NewTraining(g *graph.Graph, o backend.Options) (backend.Training, error) {
	return newTraining(g, optionsOf(o))
}

// NewCalibration plans g so that it finds the ranges for int8.
func (Device) NewCalibration(g *graph.Graph, o backend.Options) (backend.Calibration, error) {
	return newCalibration(g, optionsOf(o))
}

func optionsOf(o backend.Options) Options {
	return Options{Batch: o.Batch, Threads: o.Threads, BFloat16: o.BFloat16}
}
