package engine

import "testing"

// busyShare is the share of the threads' time that is spent multiplying, if a step's tasks are equally long.
func busyShare(p *plan) float64 {
	var work, waited float64
	for _, s := range p.steps {
		tasks := s.tasks(p.Batch)
		work, waited = work+s.products, waited+s.products*float64(roundUp(tasks, p.Threads()))/float64(tasks)
	}
	return work / waited
}

func TestWorkSplitsForManyThreads(t *testing.T) {
	b := build(1, Shape{224, 224, 3}).conv(64, 7, 2).norm().then(ReLU).then(MaxPool{Window: square(3, 2, 1)})
	for stage := range 4 {
		for _, stride := range []int{min(stage+1, 2), 1} {
			b.residual(func() { b.conv(64<<stage, 3, stride).norm().then(ReLU).conv(64<<stage, 3, 1).norm() }).then(ReLU)
		}
	}
	b.then(GlobalAvgPool{}).dense(100)
	for _, threads := range []int{8, 64} {
		inference, training := must(NewInference(b.Graph, Options{Batch: 1, Threads: threads})), must(NewTraining(b.Graph, Options{Batch: 32, Threads: threads}))
		if one, many := busyShare(inference.plan), busyShare(training.plan); min(one, many) < 0.7 {
			t.Errorf("%d threads are busy for %.2f of the time with one image, and %.2f in training", threads, one, many)
		}
	}
}
