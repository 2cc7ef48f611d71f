package backend

import "slices"

// Runner takes any number of images through an inference plan that has one output, a batch at a time.
type Runner struct {
	Inference
	input, output, batch int // the values that an image has going in and coming out
	outputs              [][]float32
}

// NewRunner wraps a plan.
func NewRunner(plan Inference) *Runner {
	s := plan.Signature()
	return &Runner{plan, s.Input.Size(), s.Outputs[0].Size(), s.Batch, s.Room()}
}

// Each runs x, which is [images, height, width, channels], and lends use each image's output, in order.
func (r *Runner) Each(x []float32, use func(image int, output []float32)) error {
	image := 0
	for batch := range slices.Chunk(x, r.batch*r.input) {
		if err := r.Run(batch, r.outputs...); err != nil {
			return err
		}
		for output := range slices.Chunk(r.outputs[0][:len(batch)/r.input*r.output], r.output) {
			use(image, output)
			image++
		}
	}
	return nil
}
