package train

import (
	"context"
	"slices"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
)

// regression is a logistic regression with an L2 penalty, for a head of one dense layer. The features are
// standardised to rows of about unit length, so that one range of penalties suits every backbone.
//
// What is solved for is a change to the layer: classes that the model knew start from their old weights, and
// the penalty draws them back to those. A solution is that change, [classes, features] and then [classes].
type regression struct {
	*headFit
	layer   graph.Dense
	before  []float32 // the layer as it was, laid out as a solution
	scaling head.Scaling
	trainer *Trainer    // gives logits and gradients, and takes no step
	offsets head.Matrix // the logits of the layer as it was, unless all classes had the same
	inputs  head.Matrix // a batch of features
}

// newRegression uses up the fit's features. Close its trainer when done.
func (f *headFit) newRegression(layer graph.Dense) (*regression, error) {
	network, err := graph.New(graph.Shape{H: 1, W: 1, C: f.x.Width})
	if err != nil {
		return nil, err
	}
	zeroed := func(p *graph.Param) *graph.Param {
		return &graph.Param{Name: p.Name, Dims: p.Dims, Data: make([]float32, len(p.Data))}
	}
	if _, err := network.Add("head", graph.Dense{Weight: zeroed(layer.Weight), Bias: zeroed(layer.Bias)}, graph.Input); err != nil {
		return nil, err
	}
	f.batch, f.optimizer = min(512, f.want.len()), "sgd"
	r := &regression{headFit: f, layer: layer, inputs: head.NewMatrix(f.batch, f.x.Width)}
	if r.trainer, err = f.newTrainer(network, f.model.OutputKind()); err != nil {
		return nil, err
	}
	f.x.ToChannelsFirst(f.features().C)
	if f.model.MultiLabel {
		r.zeroNewLabels()
	} else {
		r.averageNewClasses()
	}
	if len(f.kept) > 0 || f.model.MultiLabel {
		r.offsets = f.x.Dense(layer.Weight.Data, layer.Bias.Data)
	}
	r.before, r.scaling = slices.Concat(layer.Weight.Data, layer.Bias.Data), f.x.Standardise(1)
	return r, nil
}

// solve takes a solution to the least of the rows' summed loss plus penalty/2 times its squared length.
// precision bounds its error, as a share of its length.
func (r *regression) solve(ctx context.Context, solution []float32, rows []int, penalty, precision float32) error {
	plan := r.trainer.plan
	return head.Minimise(solution, precision*penalty, func(at, slope []float32) error {
		for k, value := range at {
			slope[k] = penalty * value
		}
		return r.eachBatch(ctx, at, rows, func(logits []float32, want targets) error {
			gradient := r.trainer.gradient[:len(logits)]
			if _, err := r.trainer.objective(logits, want, gradient); err != nil {
				return err
			}
			if err := plan.Backward(gradient, nil); err != nil {
				return err
			}
			for i, part := range r.split(slope) {
				mean, err := plan.Get(backend.Gradient, plan.Params()[i])
				if err != nil {
					return err
				}
				for k, value := range mean {
					part[k] += float32(want.len()) * value
				}
			}
			return nil
		})
	})
}

// eachBatch lends use the logits that a solution gives the rows, a batch at a time.
func (r *regression) eachBatch(ctx context.Context, solution []float32, rows []int, use func(logits []float32, want targets) error) error {
	for i, part := range r.split(solution) {
		if err := r.trainer.plan.Set(backend.Weight, r.trainer.plan.Params()[i], part); err != nil {
			return err
		}
	}
	var want targets
	for batch := range slices.Chunk(rows, r.batch) {
		for i, row := range batch {
			r.inputs.Set(i, r.x.Row(row))
		}
		logits, err := r.trainer.forward(r.inputs.Values[:len(batch)*r.x.Width], 0)
		if err != nil {
			return err
		}
		for i, row := range batch {
			for k, offset := range r.offsets.Row(row) {
				logits[i*r.offsets.Width+k] += offset
			}
		}
		want = r.want.pick(want, batch...)
		if err := use(logits, want); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// split gives a solution's weights and biases.
func (r *regression) split(solution []float32) [2][]float32 {
	weights := len(r.layer.Weight.Data)
	return [2][]float32{solution[:weights], solution[weights:]}
}

// store makes the layer what it was at first, plus a solution.
func (r *regression) store(solution []float32) {
	change := r.split(slices.Clone(solution))
	r.scaling.FoldInto(change[0], change[1])
	for i, before := range r.split(r.before) {
		for k, value := range before {
			r.layer.Params()[i].Data[k] = value + change[i][k]
		}
	}
}

// averageNewClasses gives the classes that the model did not know one and the same row, their mean.
// The solver needs no random start, and would only have to undo it.
func (r *regression) averageNewClasses() {
	labels := r.model.Labels
	for _, param := range r.layer.Params() {
		var rows [][]float32
		mean := make([]float32, len(param.Data)/len(labels))
		for class, label := range labels {
			if !slices.Contains(r.kept, label) {
				rows = append(rows, param.Data[class*len(mean):][:len(mean)])
			}
		}
		for _, row := range rows {
			for k, value := range row {
				mean[k] += value / float32(len(rows))
			}
		}
		for _, row := range rows {
			copy(row, mean)
		}
	}
}
