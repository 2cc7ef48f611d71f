package backend

import (
	"errors"
	"fmt"
	"math"

	"github.com/cnn/cnn/internal/graph"
)

// Training is a plan that learns. No gradient is computed below the lowest parameter that is not
// frozen. On one machine, equal inputs give equal weights.
type Training interface {
	Plan
	// Forward runs a batch; seed picks the dropout masks. x must stay as it is until Backward returns,
	// and the result is good until the next call.
	Forward(x []float32, seed uint64) ([]float32, error)
	// Backward takes the loss's gradient by the last Forward's result, and overwrites the parameters' gradients.
	Backward(dOut []float32) error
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

// CheckGradient reports a backward pass that does not follow a forward pass with so many outputs.
func CheckGradient(dOut []float32, afterForward bool, outputs int) error {
	if !afterForward {
		return errors.New("a backward pass needs a forward pass before it")
	}
	if len(dOut) != outputs {
		return fmt.Errorf("the gradient has %d values, and the output had %d", len(dOut), outputs)
	}
	return nil
}

// Slot is one of the tensors that training keeps for each parameter.
type Slot int

// The slots, and their number.
const (
	Weight Slot = iota
	Gradient
	Moment1 // SGD's momentum buffer, or Adam's mean
	Moment2 // Adam's mean square
	Slots
)

// Update is a step of torch.optim.SGD, or of torch.optim.AdamW.
type Update struct {
	Rates    []Rate  // for each of the plan's Params
	Beta1    float32 // SGD's momentum
	Nesterov bool

	AdamW          bool
	Beta2, Epsilon float32
	Step           int // counted from 1
}

// Rate is one parameter's learning rate and weight decay for one step.
type Rate struct{ Learning, Decay float32 }

// BiasCorrections gives what Adam divides its mean, and the root of its mean square, by.
func (u Update) BiasCorrections() (mean, root float32) {
	return float32(1 - math.Pow(float64(u.Beta1), float64(u.Step))), float32(math.Sqrt(1 - math.Pow(float64(u.Beta2), float64(u.Step))))
}

// HostTraining is a training plan whose tensors lie in the host's memory, so that ranks can sum them in place.
type HostTraining interface {
	Training
	// BackwardEach is Backward, and hands each gradient to ready as soon as it is final.
	BackwardEach(dOut []float32, ready func(gradient []float32)) error
	// ZeroEach is BackwardEach for a batch of no images.
	ZeroEach(ready func(gradient []float32))
	// Statistics lends the running means and variances that Forward updates.
	Statistics() [][]float32
}
