package cpu

import (
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// busyShare is the share of the threads' time that is spent multiplying, if a step's tasks are equally long.
func busyShare(p *runner) float64 {
	var work, waited float64
	for _, s := range p.steps {
		tasks := s.Tasks(p.signature.Batch)
		work, waited = work+s.Products, waited+s.Products*float64(ints.RoundUp(tasks, p.Threads()))/float64(tasks)
	}
	return work / waited
}

func TestWorkSplitsForManyThreads(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 224, W: 224, C: 3}).Conv(64, 7, 2).Norm().Then(graph.ReLU).Then(graph.MaxPool{Window: backendtest.Square(3, 2, 1)})
	for stage := range 4 {
		for _, stride := range []int{min(stage+1, 2), 1} {
			b.Residual(func() { b.Conv(64<<stage, 3, stride).Norm().Then(graph.ReLU).Conv(64<<stage, 3, 1).Norm() }).Then(graph.ReLU)
		}
	}
	b.Then(graph.GlobalAvgPool{}).Dense(100)
	for _, threads := range []int{8, 64} {
		inference, training := must(newInference(b.Graph, plan.Target{Batch: 1, Threads: threads})), must(newTraining(b.Graph, plan.Target{Batch: 32, Threads: threads}))
		if one, many := busyShare(inference.runner), busyShare(training.runner); min(one, many) < 0.7 {
			t.Errorf("%d threads are busy for %.2f of the time with one image, and %.2f in training", threads, one, many)
		}
	}
}
