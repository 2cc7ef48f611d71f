// A parallel for loop, on a thread pool with a worker for each thread.

package plan

import (
	"github.com/cnn/cnn/internal/backend/cpu/threads"
	"github.com/cnn/cnn/internal/kernel"
)

// Team is the workers of a plan.
type Team struct {
	Workers []*Worker
	pool    *threads.Pool
	task    func(w *Worker, task int)
}

// NewTeam makes so many workers, which share a frame.
func NewTeam(size int, kernels *kernel.Set, frame *Frame) *Team {
	t := &Team{}
	for thread := range size {
		t.Workers = append(t.Workers, &Worker{Set: kernels, Frame: frame, Thread: thread})
	}
	t.pool = threads.NewPool(size, func(thread, task int) { t.Workers[thread].Do(t.task, task) })
	return t
}

// Each runs the tasks and returns when all are done. No result may depend on who runs which.
func (t *Team) Each(tasks int, task func(w *Worker, task int)) {
	t.task = task
	t.pool.Run(tasks)
}

// LevelScratch gives every worker as much scratch as any has needed, so that none grows later.
func (t *Team) LevelScratch() {
	most := 0
	for _, w := range t.Workers {
		most = max(most, len(w.Scratch))
	}
	for _, w := range t.Workers {
		if len(w.Scratch) < most {
			w.Scratch = Allocate(most)
		}
	}
}
