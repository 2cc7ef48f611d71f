package cpu

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// Options are [backend.Options], and what only tests and calibration choose.
type Options struct {
	Batch, Threads int
	BFloat16       bool

	kernels     *kernel.Set // nil means the best
	cached      int         // the values in the largest tensor that is expected to stay in the caches
	calibration *Calibration
}

func (o Options) withDefaults() (_ Options, err error) {
	if err := (backend.Options{Batch: o.Batch, Threads: o.Threads}).Check(); err != nil {
		return o, err
	}
	if o.Threads == 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	o.cached = cmp.Or(o.cached, 4*cacheValues)
	if o.kernels == nil {
		o.kernels, err = dispatch.Best()
	}
	return o, err
}

// step is a set of tasks that may run at once. All of them end before the next step starts.
type step struct {
	name, pass, algorithm string
	tasks                 func(images int) int
	run                   func(w *worker, task int)
	uses                  []*buffer
	products              float64 // multiplications for each image, by this algorithm

	calls, elapsed atomic.Int64 // while profiling
}

func exactly(tasks int) func(int) int { return func(int) int { return tasks } }

// plan is what inference and training share.
type plan struct {
	Options
	signature backend.Signature
	team      *team
	steps     []*step
	shared    frame
	profiling bool
	runs      int64 // batches so far
	failure   error // of a custom operation
}

func newPlan(g *graph.Graph, o Options) *plan {
	p := &plan{Options: o, signature: backend.SignatureOf(g, o.Batch)}
	p.team = newTeam(o.Threads, worker{Set: o.kernels, frame: &p.shared})
	return p
}

// Threads is the number of threads that the plan runs on.
func (p *plan) Threads() int { return len(p.team.members) }

// Close does nothing: the garbage collector frees a plan, and idle threads end by themselves.
func (p *plan) Close() {}

// Signature implements [backend.Plan].
func (p *plan) Signature() backend.Signature { return p.signature }

// bind checks a run's tensors, and makes them the ones that the steps use.
func (p *plan) bind(x []float32, outputs [][]float32) (err error) {
	p.runs++
	p.shared.input, p.shared.outputs = x, append(p.shared.outputs[:0], outputs...)
	p.shared.images, err = p.signature.Images(x, outputs)
	return err
}

// run takes the whole team through steps.
func (p *plan) run(steps []*step) error {
	p.failure = nil
	for _, s := range steps {
		start := p.startTimer()
		p.team.each(s.tasks(p.shared.images), s.run)
		p.stopTimer(s, start, 1)
	}
	p.team.levelScratch()
	return p.failure
}

func (p *plan) startTimer() (start time.Time) {
	if p.profiling {
		return time.Now()
	}
	return start
}

// stopTimer charges a step that ran on one in every so many threads.
func (p *plan) stopTimer(s *step, start time.Time, oneIn int) {
	if p.profiling {
		s.calls.Add(1)
		s.elapsed.Add(int64(time.Since(start)) / int64(oneIn))
	}
}
