// Package inbox hands the predictions for a folder of new images to people: as a [Sheet] to correct
// in a spreadsheet, or as a folder for each class, which a [Sorter] fills.
package inbox

import (
	"os"
	"slices"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/sheet"
	"github.com/cnn/cnn/nn"
)

// Sheet gathers predictions for a CSV file. Once corrected, that file is a labelled data set.
type Sheet struct {
	// NotFiles counts the images that lie in archives or tables, where a reader of the sheet cannot find them.
	NotFiles int

	path   string
	model  *nn.Model
	header []string
	rows   [][]any
}

// NewSheet reports at once if path cannot be written, or holds anything but a sheet that nobody has edited.
func NewSheet(path string, model *nn.Model) (*Sheet, error) {
	if err := sheet.Check(path); err != nil {
		return nil, err
	}
	label := "label"
	if model.MultiLabel {
		label = "labels"
	}
	return &Sheet{path: path, model: model, header: []string{"path", label, "predicted", "confidence", "unsure", "novelty", "unfamiliar", "error"}}, nil
}

// Add gives an image a row. Its label is empty if the model abstained or could not read it, so that
// training skips the row until somebody fills that in.
func (s *Sheet) Add(name string, result infer.Result) {
	path := sheet.Path(s.path, name)
	if result.Err != nil {
		s.rows = append(s.rows, []any{path, nil, nil, nil, nil, nil, nil, result.Err.Error()})
		return
	}
	if _, err := os.Stat(name); err != nil {
		s.NotFiles++
	}
	predicted := dataset.LabelCell(answerOf(result.Prediction))
	row := []any{path, predicted, predicted, result.Confidence, result.Abstained}
	if s.model.MultiLabel {
		row[3] = s.model.AnswerProbability(result.Probabilities)
	}
	if result.Abstained {
		row[1] = nil
	}
	if result.Novelty > 0 {
		row = append(row, result.Novelty, result.Unfamiliar)
	}
	s.rows = append(s.rows, row)
}

// Write writes the rows that were added, in their order.
func (s *Sheet) Write() error { return sheet.Write(s.path, s.header, slices.Values(s.rows)) }

// answerOf lists the classes that the model gives an image, or would give if it did not abstain.
func answerOf(p infer.Prediction) []string {
	if p.Labels != nil {
		return p.Labels
	}
	return []string{p.Top[0].Label}
}
