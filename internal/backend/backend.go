// Package backend says what a device must do to run a graph.
//
// A [Device] plans a graph once, into an [Inference] or a [Training]. Tensors cross this border as
// dense float32 in channels-last order, [images, height, width, channels]; parameters cross it in
// PyTorch's layouts. Both lie in the caller's memory: a plan lends none of its own. A plan is for one goroutine at a time.
package backend

import (
	"fmt"
	"time"

	"github.com/cnn/cnn/internal/graph"
)

// Device is a processor that runs graphs. It copies their weights. A plan too big for its memory is
// refused, with a batch that would fit.
type Device interface {
	Capabilities() Capabilities
	NewInference(g *graph.Graph, o Options) (Inference, error)
	NewTraining(g *graph.Graph, o Options) (Training, error)
}

// Capabilities describe a device.
type Capabilities struct {
	ISA                   string // its instruction set, such as avx512 or sm_90
	BFloat16, Int16, Int8 bool   // it multiplies in these
	// MultiplyAdds is what one thread usually does in a second, in float32. It is a figure for the
	// instruction set and not a measurement, so that choices made by it can be repeated.
	MultiplyAdds float64
}

// Options say how a graph is planned.
type Options struct {
	Batch   int // the most images in one call; any fewer work too
	Threads int // of a CPU; 0 means GOMAXPROCS, or one for an inference of a few microseconds
	// BFloat16 rounds tensors and the operands of products to bfloat16 where that is faster. Sums and
	// weights stay float32.
	BFloat16 bool
	// Int16 has an inference round the operands of products to 16-bit integers where that is faster, with a step for each row
	// and column. Tensors and weights stay float32.
	Int16 bool
	// AlwaysInt8 has every quantised layer round its input to bytes, as some device would, even where this one has a faster way.
	AlwaysInt8 bool
}

// Check reports a batch or a number of threads that is out of range.
func (o Options) Check() error {
	const most = 1 << 20
	if o.Batch < 1 || o.Batch > most || o.Threads < 0 || o.Threads > most {
		return fmt.Errorf("a batch of %d on %d threads cannot be planned; both must be from 1 to %d", o.Batch, o.Threads, most)
	}
	return nil
}

// Plan is what inference and training share.
type Plan interface {
	Signature() Signature
	// Threads is the number of the host's threads that the plan keeps busy.
	Threads() int
	// Profile calls run, which should use the plan on full batches, and reports the mean time of each step.
	Profile(run func()) []LayerTime
	// Close frees the plan's memory at once. Otherwise the garbage collector does, in its own time.
	Close()
}

// LayerTime is one row of a profile.
type LayerTime struct {
	Name, Pass, Algorithm string
	// Time is for one run. Limit is the longer of two: the algorithm's multiplications at the device's
	// measured peak, and one trip for each of the step's tensors at the measured bandwidth of its memory.
	Time, Limit time.Duration
}

// Inference is a plan that only predicts.
type Inference interface {
	Plan
	// Run takes a batch, and fills the start of a slice for each of the graph's outputs.
	Run(x []float32, outputs ...[]float32) error
}

// Calibration is an inference that watches the inputs of convolutions and dense layers, to find the
// ranges that int8 needs. A layer is named by its weight.
type Calibration interface {
	Inference
	// Range is from the lowest input to the highest, in the runs so far.
	Range(weight *graph.Param) graph.Range
	// TypicalRange follows the mean of each image's extremes.
	TypicalRange(weight *graph.Param) graph.Range
}
