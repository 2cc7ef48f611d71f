// The passes from a graph to a plan, in order.

package cpu

import (
	"fmt"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// compile gives the emitter's runner its steps, and returns the size of each of so many arenas.
func compile(g *graph.Graph, e *emitter, arenas int) (arena int, err error) {
	g = g.WithClassTokenTakenEarly()
	n := fuse(g, e.Training)
	choose(n, e.Target)
	if e.forward(n); e.Err == nil && e.Training {
		e.backward(n)
	}
	if e.Err != nil {
		return 0, e.Err
	}
	arena, fixed := plan.Place(e.Steps)
	e.runner.steps = e.Steps
	s := e.runner.signature
	return arena, checkMemory(s.Batch, arenas*(arena-fixed)+s.Batch*s.Outputs[0].Size(), e.FixedValues+arenas*fixed)
}

// checkMemory refuses a plan of the given numbers of values: those that grow with the batch, and the rest.
func checkMemory(batch, growing, fixed int) error {
	const gigabyte = 1 << 30
	room := float64(limit.HeapBytes())/4 - float64(fixed)
	if float64(growing) <= room {
		return nil
	}
	advice := setting.Errorf("use a smaller %s or network", setting.Name("size"))
	if fits := int(max(room, 0) / float64(growing+1) * float64(batch)); fits >= 1 {
		advice = setting.Errorf("%s %d would fit", setting.Name("batch"), fits)
	}
	return fmt.Errorf("the network needs %.1f GB at batch %d, and this machine's %.1f GB has room for %.1f; %w",
		4*float64(growing+fixed)/gigabyte, batch, float64(limit.Memory())/gigabyte, float64(limit.HeapBytes())/gigabyte, advice)
}
