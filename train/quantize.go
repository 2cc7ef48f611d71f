package train

import (
	"context"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// Quantization is an int8 model, and how it compares with the one that it was made from.
type Quantization struct {
	Model         *nn.Model // with the Scores of After
	Agreement     nn.Agreement
	Before, After *Evaluation // nil if the images could not be scored
	Change        *Change     // from Before to After; nil if they are
	Unscored      error       // the reason for that
}

// Quantize is [nn.Quantize], and also scores both models on the images as [Evaluate] does, with
// its options. Images that cannot be scored, such as those of other classes, still give a model.
func Quantize(ctx context.Context, model *nn.Model, images *data.Set, options ...Option) (*Quantization, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	q, chosen := new(Quantization), images
	if images != nil {
		if chosen, err = images.Exclude(s.exclude...); err != nil {
			return nil, err
		}
	}
	if q.Model, q.Agreement, err = nn.QuantizeAndCompare(ctx, model, chosen); err != nil {
		return nil, err
	}
	before, err := Evaluate(ctx, model, images, options...)
	if err == nil {
		q.After, err = Evaluate(ctx, q.Model, images, options...)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if q.Unscored = err; err == nil {
		q.Before, q.Change, q.Model.Scores = before, changeBetween(before, q.After, 1), q.After.Scores("")
	}
	return q, nil
}
