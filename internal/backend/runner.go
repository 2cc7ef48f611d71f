package backend

import "slices"

// Runner takes any number of images through an inference plan, a batch at a time.
type Runner struct {
	Inference
	input, batch int
	outputs      [][]float32
	joined       []float32 // one image's outputs
}

// NewRunner wraps a plan.
func NewRunner(plan Inference) *Runner {
	s := plan.Signature()
	r := &Runner{Inference: plan, input: s.Input.Size(), batch: s.Batch, outputs: s.Room()}
	r.joined = make([]float32, 0, r.Width())
	return r
}

// Width is the number of values in all outputs of one image.
func (r *Runner) Width() (width int) {
	for _, output := range r.outputs {
		width += len(output) / r.batch
	}
	return width
}

// Each runs x, which is [images, height, width, channels], and lends use each image's outputs, end to end, in order.
func (r *Runner) Each(x []float32, use func(image int, output []float32)) error {
	image := 0
	for batch := range slices.Chunk(x, r.batch*r.input) {
		if err := r.Run(batch, r.outputs...); err != nil {
			return err
		}
		for i := range len(batch) / r.input {
			joined := r.joined
			for _, output := range r.outputs {
				size := len(output) / r.batch
				joined = append(joined, output[i*size:][:size]...)
			}
			use(image, joined)
			image++
		}
	}
	return nil
}
