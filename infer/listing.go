package infer

import (
	"context"
	"iter"

	"github.com/cnn/cnn/data"
)

// PredictListing is [Predictor.PredictFiles] for what [data.List] finds, which may lie in archives and tables.
func (p *Predictor) PredictListing(ctx context.Context, images *data.Listing) iter.Seq2[int, Result] {
	return p.many(ctx, images.Len(), func(i int, x []float32) error {
		file, err := images.Read(i)
		if err != nil {
			return err
		}
		return p.model.Preprocess.FromBytes(x, file)
	})
}
