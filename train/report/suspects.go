package report

import (
	"context"
	"errors"

	"github.com/cnn/cnn/train"
)

// Suspects gives the labels that a report would list as looking wrong, without the rest of its work.
func Suspects(ctx context.Context, config Config) ([]train.Suspect, error) {
	if config.Model == nil || config.Images == nil {
		return nil, errors.New("checking labels needs a model and images")
	}
	p := page{Config: config}
	images, err := p.prepareAll(ctx)
	if err == nil {
		err = p.addSuspects(ctx, images)
	}
	return p.Suspects, err
}
