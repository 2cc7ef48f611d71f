// Package plan holds what the CPU's plans are made of. It knows no operation of the graph.
//
// A plan is a list of [Step], which a [Builder] collects. A step's tasks each take a [Block] of the batch
// on a [Worker], and read it from [Lazy] tensors. Those that are stored share one arena.
package plan

import (
	"fmt"
	"sync/atomic"

	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// Target is the machine and the use that a plan is made for.
type Target struct {
	Kernels         *kernel.Set
	Batch, Threads  int // that each step is planned for
	Training        bool
	BFloat16, Int16 bool // it is wanted, and the kernels have it
	AlwaysInt8      bool // in quantised layers, even where another algorithm is faster
	CachedValues    int  // in the largest tensor that is expected to stay in the caches
}

// Depth is the number of values that a pixel of so many channels takes up. The spare ones hold any
// finite value, and never reach a real channel.
func (t Target) Depth(channels int) int { return ints.RoundUp(channels, t.Kernels.Lanes) }

// Step is a set of tasks that may run at once. All of them end before the next step starts.
type Step struct {
	Name, Pass, Algorithm string
	Tasks                 func(images int) int
	Run                   func(w *Worker, task int)
	Uses                  []*Buffer
	Products              float64 // multiplications for each image, by this algorithm

	Calls, Elapsed atomic.Int64 // while profiling
}

// Exactly is a number of tasks that does not depend on the batch.
func Exactly(tasks int) func(int) int { return func(int) int { return tasks } }

// PerImage is a task for each image.
func PerImage(images int) int { return images }

// Builder collects a plan's steps.
type Builder struct {
	Target
	Team        *Team // for work that is done once, while planning
	Steps       []*Step
	Name, Pass  string // given to the steps that are added
	FixedValues int    // memory outside the arena
	Err         error  // the first failure
}

// Add appends a step that reads or writes the given tensors.
func (b *Builder) Add(s *Step, touches ...Lazy) {
	for _, x := range touches {
		if inlined, is := x.(Inlined); is {
			s.Algorithm, s.Products = inlined.Algorithm()+" into "+s.Algorithm, s.Products+inlined.Products()
		}
		s.Uses = x.Buffers(s.Uses)
	}
	s.Name, s.Pass, b.Steps = b.Name, b.Pass, append(b.Steps, s)
}

// Serial appends a step of one task.
func (b *Builder) Serial(algorithm string, run func(*Worker), touches ...Lazy) {
	b.Add(&Step{Algorithm: algorithm, Tasks: Exactly(1), Run: func(w *Worker, _ int) { run(w) }}, touches...)
}

// ByRegion appends a step that visits a tensor of shape s in the blocks of [Target.Strips].
func (b *Builder) ByRegion(algorithm string, s graph.Shape, visit func(w *Worker, at Region, strip int), touches ...Lazy) {
	strips, depth := b.Strips(s), b.Depth(s.C)
	b.Add(&Step{Algorithm: algorithm, Tasks: strips.Count, Run: func(w *Worker, strip int) {
		visit(w, strips.At(strip, w.Images).Region(s, depth, 1), strip)
	}}, touches...)
}

// Fail refuses the plan, in the name of the layer in hand.
func (b *Builder) Fail(err error) {
	if b.Err == nil {
		b.Err = fmt.Errorf("%s: %w", b.Name, err)
	}
}
