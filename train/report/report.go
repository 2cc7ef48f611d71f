// Package report writes one self-contained HTML page that says how good a model is and where it
// fails, and draws previews of what a network is shown in training.
package report

import (
	"cmp"
	"context"
	_ "embed" // for the page
	"errors"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// Config says what a report is about. Model and Images are required.
type Config struct {
	Model *nn.Model

	// Scores come from [train.Evaluate], or else are taken on ToScore, which was held out. With neither the page has none.
	// With [train.KeepFeatures], the model need not run on the scored images again.
	Scores  *train.Evaluation
	ToScore *data.Set

	// Images are searched for wrong labels and duplicates, the training images among them too.
	// Classes that the model does not know are left out. Elsewhere is for held-out images that are not among them.
	Images, Elsewhere *data.Set
	// Prepared is a view of Images that is prepared for the model, and so need not be decoded again. It may be nil.
	Prepared *data.Set
	// Source is the model that Model was fine-tuned from. It has learnt no wrong label by heart,
	// so it helps to judge them.
	Source *nn.Model

	ModelName, DataName string
	Hooks               train.Hooks
}

// Report is a finished page.
type Report struct {
	Suspects []train.Suspect
	page     page
}

// page is what page.html shows.
type page struct {
	Config
	Style      template.CSS
	Intervals  train.Intervals // of Scores
	Run        *nn.Run         // the latest
	Curves     []chart
	Confidence []chart
	Classes    [][]classRow // in columns, the weakest first
	Matrix     matrix
	Confusions []train.Confusion

	Wrong    int
	Mistakes []card
	Layer    string // of the heat maps; empty if the network has none

	Checked      int
	Suspects     []train.Suspect
	SuspectCards []card
	Leaks        groups
	Conflicts    groups
	Skipped      []data.Skipped
}

// classRow is a class's scores with their intervals.
type classRow struct {
	train.ClassScore
	Intervals train.ClassIntervals
}

// New runs the model over the images, and gathers all that the page shows.
func New(ctx context.Context, config Config) (*Report, error) {
	if config.Model == nil || config.Images == nil {
		return nil, errors.New("a report needs a model and images")
	}
	p := page{Config: config, Style: template.CSS(style)}
	var err error
	if history := config.Model.History; len(history) > 0 {
		p.Run = &history[len(history)-1]
		if p.Curves, err = curves(p.Run.Epochs); err != nil {
			return nil, err
		}
	}
	if p.Scores == nil && p.ToScore != nil && p.ToScore.Len() > 0 {
		if p.Scores, err = train.Evaluate(ctx, p.Model, only(p.ToScore, p.Model.Labels), train.KeepFeatures(), train.Observe(p.Hooks)); err != nil {
			return nil, err
		}
		p.Scores.Unchecked = false // The caller held them out.
	}
	if p.Scores != nil {
		if err := p.addScores(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.addFaults(ctx); err != nil {
		return nil, err
	}
	p.markSuspectMistakes()
	return &Report{p.Suspects, p}, nil
}

func (p *page) addScores(ctx context.Context) (err error) {
	const mostConfusions = 9
	p.Intervals = p.Scores.Intervals()
	var classes []classRow
	for i, class := range p.Scores.PerClass {
		if class.Images > 0 {
			classes = append(classes, classRow{class, p.Intervals.PerClass[i]})
		}
	}
	slices.SortStableFunc(classes, func(a, b classRow) int { return cmp.Compare(a.F1, b.F1) })
	columns := min(1+len(classes)/13, 3)
	p.Classes = slices.Collect(slices.Chunk(classes, 1+max(len(classes)-1, 0)/columns))
	if p.Confusions = first(mostConfusions, p.Scores.Confusions()); !p.Scores.MultiLabel {
		p.Matrix = newMatrix(p.Scores)
	}
	if p.Confidence, err = confidenceCharts(p.Scores); err != nil {
		return err
	}
	return p.addMistakes(ctx)
}

// Write writes the page.
func (r *Report) Write(w io.Writer) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		"percent":  func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"interval": train.ShareInterval,
		"short":    short,
		"classes":  quote.Classes,
		"next":     func(i int) int { return i + 1 },
	}).Parse(html)
	if err != nil {
		return err
	}
	return layout.Execute(w, r.page)
}

var (
	//go:embed page.html
	html string
	//go:embed page.css
	style string
)

// short keeps a path's file and the folder that it is in.
func short(path string) string {
	parts := strings.Split(filepath.ToSlash(path), "/")
	return strings.Join(parts[max(len(parts)-2, 0):], "/")
}

func first[T any](n int, list []T) []T { return list[:min(n, len(list))] }
