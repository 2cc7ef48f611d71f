package train

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/sheet"
)

// WriteSheet writes a CSV file with each image's label and answer and, after [KeepProbabilities], each class's
// probability. It replaces only a sheet that nobody has edited.
func (e *Evaluation) WriteSheet(path string) error {
	return writeAnswers(path, []*Evaluation{e}, []string{""})
}

// WriteSheet is [Evaluation.WriteSheet] with columns for each of the models, which it names as given.
func (c *Comparison) WriteSheet(path string, names []string) error {
	if len(names) != len(c.Evaluations) {
		return fmt.Errorf("%d models need as many names, not %d", len(c.Evaluations), len(names))
	}
	suffixes := make([]string, len(names))
	for i, name := range names {
		suffixes[i] = " [" + name + "]"
	}
	return writeAnswers(path, c.Evaluations, suffixes)
}

// writeAnswers ends each model's headings with its suffix. The probabilities come last, since they may be many.
func writeAnswers(path string, all []*Evaluation, suffixes []string) error {
	images := all[0].Scored
	if images == nil {
		return errors.New("the evaluation is of no images, so it has no sheet; make it with Evaluate")
	}
	header := []string{"path", "label"}
	for _, suffix := range suffixes {
		header = append(header, "predicted"+suffix, "right"+suffix, "confidence"+suffix)
	}
	for m, e := range all {
		for class := range e.Probabilities(0) {
			header = append(header, "p("+e.PerClass[class].Class+")"+suffixes[m])
		}
	}
	return sheet.Write(path, header, func(yield func([]any) bool) {
		for i := range images.Len() {
			truth, _ := all[0].namesOf(i)
			row := []any{sheet.Path(path, images.Name(i)), dataset.LabelCell(truth)}
			for _, e := range all {
				_, answer := e.namesOf(i)
				row = append(row, dataset.LabelCell(answer), e.Answers[i].Right(), e.Answers[i].Confidence)
			}
			for _, e := range all {
				for _, probability := range e.Probabilities(i) {
					row = append(row, probability)
				}
			}
			if !yield(row) {
				return
			}
		}
	})
}

// Probabilities gives each class's for an image of Scored, or nil without [KeepProbabilities].
// Those of a multi-label model are always kept.
func (e *Evaluation) Probabilities(image int) []float32 {
	if e.probabilities == nil {
		return nil
	}
	return e.probabilities[image*len(e.PerClass):][:len(e.PerClass)]
}

// namesOf gives an image's true classes and its answer, in a spelling and an order that all models share.
func (e *Evaluation) namesOf(image int) (truth, answer []string) {
	names := func(classes ...int) (list []string) {
		for _, class := range classes {
			list = append(list, classname.Key(e.PerClass[class].Class))
		}
		slices.SortFunc(list, classname.Compare)
		return list
	}
	a := e.Answers[image]
	if e.MultiLabel {
		return names(a.Labels...), names(a.Given...)
	}
	return names(a.Label), names(a.Predicted)
}
