// Package device turns a device's name and a precision into a back end. No other package names one.
package device

import (
	"fmt"
	"strings"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/setting"
)

// CPU is the host's processor, which is always there.
var CPU cpu.Device

// Backend is a device, and the precision that was asked of it.
type Backend struct {
	backend.Device
	Precision Precision
}

// Open finds a device, the CPU for "", and checks that it has the precision. Both are as a user
// typed them, and a wrong one gives a [setting.Error].
func Open(name string, precision Precision) (b Backend, err error) {
	switch strings.ToLower(name) {
	case "", "cpu":
		b.Device = CPU
	default:
		return b, setting.Invalid("device", name, "use cpu")
	}
	b.Precision, err = ParsePrecision(string(precision))
	if !b.Has(b.Precision) {
		err = fmt.Errorf("the instruction set in use, %s, has no %s here; use auto or fp32", b.Capabilities().ISA, b.Precision)
	}
	if err != nil {
		return b, setting.Invalid("precision", precision, "%w", err)
	}
	return b, nil
}

// Inference plans a graph for batches of at most so many images. threads may be 0, for all.
func (b Backend) Inference(g *graph.Graph, batch, threads int) (*backend.Runner, error) {
	plan, err := b.NewInference(g, backend.Options{Batch: batch, Threads: threads, BFloat16: b.Precision == BF16, Int16: b.Precision == Int16})
	if err != nil {
		return nil, err
	}
	return backend.NewRunner(plan), nil
}

// Training is [Backend.Inference] for a plan that learns.
func (b Backend) Training(g *graph.Graph, batch, threads int) (backend.Training, error) {
	return b.NewTraining(g, backend.Options{Batch: batch, Threads: threads, BFloat16: b.TrainingPrecision() == BF16})
}
