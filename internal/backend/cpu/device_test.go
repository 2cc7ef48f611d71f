package cpu

import (
	"math"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// tuned is the CPU with a choice of kernels and threads.
type tuned plan.Target

func (tuned) Capabilities() backend.Capabilities { return Device{}.Capabilities() }

func (d tuned) with(o backend.Options) plan.Target {
	d.Batch, d.BFloat16 = o.Batch, o.BFloat16
	return plan.Target(d)
}

func (d tuned) NewInference(g *graph.Graph, o backend.Options) (backend.Inference, error) {
	return newInference(g, d.with(o))
}

func (d tuned) NewTraining(g *graph.Graph, o backend.Options) (backend.Training, error) {
	return newTraining(g, d.with(o))
}

// targets are every instruction set, and the portable twin of the best.
func targets() (list []backendtest.Target) {
	sets := dispatch.Available()
	for i, set := range append(sets, sets[0].Twin()) {
		device := tuned{Threads: []int{2, 1, 7, 3}[i%4], Kernels: set}
		list = append(list, backendtest.Target{Name: set.Name, Device: device, Poison: func(p backend.Plan) { p.(interface{ poison() }).poison() }})
	}
	return list
}

func TestCases(t *testing.T) { backendtest.CheckCases(t, targets()...) }

func TestRandomNetworks(t *testing.T) { backendtest.CheckRandomNetworks(t, targets()...) }

func TestTraining(t *testing.T) {
	for _, threads := range []int{2, 64} {
		backendtest.CheckTraining(t, tuned{Threads: threads})
	}
}

// poison fills a plan's working memory with NaN, which no later run may pick up.
func (p *runner) poison() {
	for _, m := range p.team.Workers {
		for _, memory := range [][]float32{m.Arena, m.Scratch} {
			for i := range memory {
				memory[i] = float32(math.NaN())
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
