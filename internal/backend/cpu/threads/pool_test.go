package threads

import (
	"runtime"
	"slices"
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
