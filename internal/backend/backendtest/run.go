package backendtest

import "github.com/cnn/cnn/internal/backend"

// Run gives a plan's first output, and panics if it fails.
func Run(plan backend.Inference, x []float32) []float32 {
	return outputs(plan, x, plan.Run)[0]
}

// Forward is Run for a training plan.
func Forward(plan backend.Training, x []float32, seed uint64) []float32 {
	return outputs(plan, x, func(x []float32, room ...[]float32) error { return plan.Forward(x, seed, room...) })[0]
}

func outputs(plan backend.Plan, x []float32, run func(x []float32, room ...[]float32) error) [][]float32 {
	s := plan.Signature()
	s.Batch = len(x) / s.Input.Size()
	room := s.Room()
	return must(room, run(x, room...))
}
