package backend

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

// Training is a plan that learns. No gradient is computed below the lowest parameter that is not
// frozen. On one machine, equal inputs give equal weights.
type Training interface {
	Plan
	// Forward is [Inference.Run] in training; seed picks the dropout masks. x must stay as it is until
	// Backward returns.
	Forward(x []float32, seed uint64, outputs ...[]float32) error
	// Backward takes the loss's gradient by the last Forward's first output, and overwrites the
	// parameters' gradients. If the graph has InputGradient set, it fills dIn too, unless that is nil.
	Backward(dOut, dIn []float32) error
	// Update takes the optimiser's step.
	Update(u Update) error
	// SetNormMomentum sets the weight of each batch in the running statistics, which is 0.1 at first.
	// 1/k before the k-th Forward recomputes them as a plain mean.
	SetNormMomentum(weight float32)

	// Params lists the parameters that learn, in the graph's order.
	Params() []*graph.Param
	// Get returns a copy of one of a parameter's tensors, and Set overwrites one.
	Get(slot Slot, p *graph.Param) ([]float32, error)
	Set(slot Slot, p *graph.Param, values []float32) error
	// Store writes the weights and running statistics back to the graph's parameters.
	Store() error
}

// Slot is one of the tensors that training keeps for each parameter.
type Slot int

// The slots, and their number.
const (
	Weight Slot = iota
	Gradient
	Moment1 // SGD's or Muon's momentum buffer, or Adam's mean
	Moment2 // Adam's mean square
	Slots
)

// Update is a step of torch.optim.SGD, or of torch.optim.AdamW, but for the parameters that Muon takes.
type Update struct {
	Rates    []Rate  // for each of the plan's Params
	Beta1    float32 // SGD's momentum
	Nesterov bool

	AdamW          bool
	Beta2, Epsilon float32
	Step           int // counted from 1

	MuonMomentum float32
}

// Rate is one parameter's learning rate and weight decay for one step.
type Rate struct {
	Learning, Decay float32
	// Muon is for the weight W of a convolution without groups, as a matrix [filters,inputs], and must be
	// the same in all of a plan's updates. Nesterov's direction, scaled to a norm of 1, is orthogonalised by
	// Newton-Schulz steps. W moves against that by Learning·‖W‖/√min(filters,inputs), and is then
	// scaled back to the norm that it had, in place of any decay.
	Muon bool
}

// A Newton-Schulz step takes each singular value x to Ax + Bx³ + Cx⁵. These are Keller Jordan's
// coefficients, which raise small values quickly and leave large ones only roughly at 1.
const (
	NewtonSchulzA     = 3.4445
	NewtonSchulzB     = -4.775
	NewtonSchulzC     = 2.0315
	NewtonSchulzSteps = 3
)

// BiasCorrections gives what Adam divides its mean, and the root of its mean square, by.
func (u Update) BiasCorrections() (mean, root float32) {
	return float32(1 - math.Pow(float64(u.Beta1), float64(u.Step))), float32(math.Sqrt(1 - math.Pow(float64(u.Beta2), float64(u.Step))))
}

// DataParallel is a training plan that can share each batch with those of other ranks. share is this
// rank's part of the batch's images.
type DataParallel interface {
	Training
	// BackwardAll is Backward, with the gradients summed and the running statistics averaged over the
	// ranks. Each gradient is on its way as soon as it is final. dOut is empty if this rank has no images.
	BackwardAll(dOut []float32, share float32, ranks AllReduce) error
	// AverageStatistics averages the running statistics alone.
	AverageStatistics(share float32, ranks AllReduce) error
}

// AllReduce sums tensors over ranks, in place and in the background. Every rank adds tensors of the
// same sizes in the same order, even one whose pass has failed, and then calls Wait. It holds no
// tensor after that.
type AllReduce interface {
	Add(tensor []float32)
	AddGradient(tensor []float32) // which can bear rounding
	// Wait takes this rank's failure, if any, and returns it or another rank's.
	Wait(failure error) error
}
