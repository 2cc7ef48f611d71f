package report

import (
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func TestAReportOnARunReadsOnlyThePhotosThatItShows(t *testing.T) {
	const count = 20
	photos := datatest.NewPhotos(count)
	images := must(data.OpenFS(photos))
	var plan train.Plan
	network := nn.Sequential(nn.Conv(8, 3, nn.Stride(2)), nn.ReLU(), nn.GlobalAvgPool(), nn.Dense(nn.Classes))
	model := must(train.Fit(t.Context(), network, images, train.Epochs(1), train.Observe(train.Hooks{Start: func(p train.Plan) { plan = p }})))
	photos.TakeReads()
	page := must(New(t.Context(), Config{Model: model, Images: images, ToScore: plan.HeldOut, Prepared: plan.TrainedOn})).page
	reads := 0
	for times, files := range photos.TakeReads() {
		reads += times * files
	}
	if shown := 2*len(page.Mistakes) + len(page.SuspectCards); reads != shown || page.Checked != count {
		t.Errorf("%d reads for %d pictures on the page, and %d labels checked", reads, shown, page.Checked)
	}
}
