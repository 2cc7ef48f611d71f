// Execution: the threads run each step's tasks, with a barrier between steps.

package cpu

import (
	"time"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// runner is what inference and training share.
type runner struct {
	signature backend.Signature
	team      *plan.Team
	steps     []*plan.Step
	frame     plan.Frame
	profiling bool
	runs      int64 // batches so far
	failure   error // of a custom operation
}

func newRunner(g *graph.Graph, t plan.Target) *runner {
	r := &runner{signature: backend.SignatureOf(g, t.Batch)}
	r.team = plan.NewTeam(t.Threads, t.Kernels, &r.frame)
	return r
}

// Threads implements [backend.Plan].
func (r *runner) Threads() int { return len(r.team.Workers) }

// Close does nothing: the garbage collector frees a plan, and idle threads end by themselves.
func (r *runner) Close() {}

// Signature implements [backend.Plan].
func (r *runner) Signature() backend.Signature { return r.signature }

// bind checks a run's tensors, and makes them the ones that the steps use.
func (r *runner) bind(x []float32, outputs [][]float32) (err error) {
	r.runs++
	r.frame.Input, r.frame.Outputs = x, append(r.frame.Outputs[:0], outputs...)
	r.frame.Images, err = r.signature.Images(x, outputs)
	return err
}

// run takes the whole team through steps.
func (r *runner) run(steps []*plan.Step) error {
	r.failure = nil
	for _, s := range steps {
		start := r.startTimer()
		r.team.Each(s.Tasks(r.frame.Images), s.Run)
		r.stopTimer(s, start, 1)
	}
	r.team.LevelScratch()
	return r.failure
}

func (r *runner) startTimer() (start time.Time) {
	if r.profiling {
		return time.Now()
	}
	return start
}

// stopTimer charges a step that ran on one in every so many threads.
func (r *runner) stopTimer(s *plan.Step, start time.Time, oneIn int) {
	if r.profiling {
		s.Calls.Add(1)
		s.Elapsed.Add(int64(time.Since(start)) / int64(oneIn))
	}
}
