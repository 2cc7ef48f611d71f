package threads

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
)

func TestEachTaskRunsOnceAndIdleThreadsExit(t *testing.T) {
	var runs []int
	pool := NewPool(4, func(_, task int) { runs[task]++ })
	for _, tasks := range []int{0, 1, 3, 1000, 5} {
		runs = make([]int, tasks)
		if pool.Run(tasks); slices.ContainsFunc(runs, func(n int) bool { return n != 1 }) {
			t.Errorf("%d tasks ran %v times", tasks, runs)
		}
		for slices.ContainsFunc(pool.threads, func(t *thread) bool { return t.running.Load() }) {
			runtime.Gosched() // the test's time limit ends this if they never exit
		}
	}
}

func TestTheCallerParksUntilALongTaskIsDone(t *testing.T) {
	var pool *Pool
	var started, finished atomic.Int32
	pool = NewPool(2, func(thread, _ int) {
		for started.Add(1); started.Load()%2 == 1; { // so that each thread has one
			runtime.Gosched()
		}
		for thread == 1 && !pool.parked.Load() {
			runtime.Gosched()
		}
		finished.Add(1)
	})
	pool.Run(2)
	if finished.Load() != 2 {
		t.Error("Run returned early")
	}
}
