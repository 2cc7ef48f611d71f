package report

import (
	"context"
	"image"
	"slices"
	"strings"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// Preview draws some training images as the network would see them in a run with these options:
// a row for each, plain at first and then with random changes. The run is [train.FineTune] if from
// is not nil, and else [train.Fit]. Its plan is returned too.
func Preview(ctx context.Context, from *nn.Model, images *data.Set, options ...train.Option) (image.Image, train.Plan, error) {
	const mostRows, columns, gap = 8, 8, 4
	plan, err := planOf(ctx, from, images, options)
	if err != nil {
		return nil, plan, err
	}
	pre := plan.Model.Preprocess
	sample, err := spread(images.Only(data.Train), plan.Model.Labels, mostRows).Prepare(ctx, pre, data.PrepareConfig{})
	if err != nil {
		return nil, plan, err
	}
	// Small inputs are enlarged by whole pixels, and very large ones reduced.
	longer := max(pre.Height, pre.Width)
	tile := image.Pt(pre.Width, pre.Height).Mul(max(128/longer, 1)).Div(1 + longer/640)
	pitch := tile.Add(image.Pt(gap, gap))
	sheet := image.NewRGBA(image.Rect(0, 0, columns*pitch.X+3*gap, sample.Len()*pitch.Y+gap))
	draw.Draw(sheet, sheet.Rect, image.NewUniform(faint), image.Point{}, draw.Src)
	stages := strings.Split(plan.Augment, " then ")
	for column := range columns {
		config, left := data.LoaderConfig{Batch: sample.Len()}, gap
		if column > 0 {
			left = column*pitch.X + 3*gap
			if config.Augment, err = data.ParseAugment(stages[(column-1)*len(stages)/(columns-1)]); err != nil {
				return nil, plan, err
			}
		}
		loader, err := data.NewLoader(sample, config)
		if err != nil {
			return nil, plan, err
		}
		for batch, err := range loader.Epoch(ctx, column, 0) {
			if err != nil {
				return nil, plan, err
			}
			for row := range batch.Labels {
				seen, place := pre.ToImage(batch.Images[row*pre.Len():]), image.Rectangle{Max: tile}.Add(image.Pt(left, gap+row*pitch.Y))
				draw.NearestNeighbor.Scale(sheet, place, seen, seen.Bounds(), draw.Src, nil)
			}
		}
	}
	return sheet, plan, nil
}

// planOf starts a run, and stops it once it has made its choices.
func planOf(ctx context.Context, from *nn.Model, images *data.Set, options []train.Option) (plan train.Plan, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	options = append(slices.Clip(options), train.Observe(train.Hooks{Start: func(started train.Plan) {
		plan = started
		stop()
	}}))
	if from != nil {
		_, err = train.FineTune(ctx, from, images, options...)
	} else {
		_, err = train.Fit(ctx, nil, images, options...)
	}
	if plan.Model == nil {
		return plan, err
	}
	if plan.HeadOnly {
		plan.Augment = "none"
	}
	return plan, nil
}

// spread picks up to count images, from as many of the classes as it can.
func spread(images *data.Set, classes []string, count int) *data.Set {
	images, _ = only(images, classes).PerClass(1+(count-1)/len(classes), 0)
	picked := make([]int, min(count, images.Len()))
	for i := range picked {
		picked[i] = i * images.Len() / len(picked)
	}
	return images.Subset(picked)
}
