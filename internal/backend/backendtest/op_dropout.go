package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	// Each back end draws masks in its own way, so the cases drop nothing, and the rules of training check the rest.
	define(func(r *reference, op graph.Dropout, in []batch) formula {
		if r.training && op.Rate > 0 {
			panic("the reference cannot know which values a back end drops")
		}
		return in[0].at
	})
}
