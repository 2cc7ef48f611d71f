// Package cpu is the back end for the host's own cores.
//
// A graph becomes a plan in passes, which compile.go lists: fuse.go groups operations into layers,
// choose.go picks algorithms and formats, emit.go collects the forward and backward steps, and the
// buffers get their places in one arena. run.go takes the threads through the steps. After its first
// run a plan allocates nothing.
//
// Each op_ file registers how one operation is emitted; op_dropout.go is a short example. Package plan
// has the tensors and steps that they are written with, and package conv the convolution algorithms.
package cpu

import (
	"cmp"
	"runtime"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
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
	const perLane = 5e9 // two fused multiply-adds a cycle, at 3 GHz and most of the peak
	return backend.Capabilities{
		ISA: set.Name, BFloat16: set.Has(kernel.BFloat16), Int16: set.Has(kernel.Int16), Int8: set.Has(kernel.Int8),
		MultiplyAdds: perLane * float64(set.Lanes),
	}
}

// NewInference implements [backend.Device].
func (Device) NewInference(g *graph.Graph, o backend.Options) (backend.Inference, error) {
	return newInference(g, targetOf(o))
}

// NewTraining implements [backend.Device].
func (Device) NewTraining(g *graph.Graph, o backend.Options) (backend.Training, error) {
	return newTraining(g, targetOf(o))
}

// NewCalibration plans g so that it finds the ranges for int8.
func (Device) NewCalibration(g *graph.Graph, o backend.Options) (backend.Calibration, error) {
	return newCalibration(g, targetOf(o))
}

func targetOf(o backend.Options) plan.Target {
	return plan.Target{Batch: o.Batch, Threads: o.Threads, BFloat16: o.BFloat16, Int16: o.Int16, AlwaysInt8: o.AlwaysInt8}
}

// withDefaults checks a target, and fills in what it leaves open. Only tests choose the kernels and the cache.
func withDefaults(t plan.Target) (_ plan.Target, err error) {
	if err := (backend.Options{Batch: t.Batch, Threads: t.Threads}).Check(); err != nil {
		return t, err
	}
	if t.Kernels == nil {
		if t.Kernels, err = dispatch.Best(); err != nil {
			return t, err
		}
	}
	t.Threads, t.CachedValues = cmp.Or(t.Threads, runtime.GOMAXPROCS(0)), cmp.Or(t.CachedValues, 4*plan.CacheValues)
	t.BFloat16, t.Int16 = t.BFloat16 && t.Kernels.Has(kernel.BFloat16), t.Int16 && t.Kernels.Has(kernel.Int16)
	return t, nil
}
