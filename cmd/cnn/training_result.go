package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

type trainingResult struct {
	Model                string             `json:"model"`
	Accuracy             *float64           `json:"accuracy"` // null if nothing was held out
	MeanClassAccuracy    *float64           `json:"mean_class_accuracy"`
	MeanAveragePrecision *float64           `json:"mean_average_precision,omitempty"` // of a multi-label model
	LabelThresholds      []float32          `json:"label_thresholds,omitempty"`
	Intervals            *train.Intervals   `json:"intervals,omitempty"`
	Recall               []train.RecallCost `json:"recall,omitempty"`
	Classes              []string           `json:"classes"`
	Unscored             []string           `json:"unscored_classes"`
	TrainImages          int                `json:"train_images"`
	ValImages            int                `json:"val_images"`
	Skipped              []data.Skipped     `json:"skipped"`
	Suspects             []train.Suspect    `json:"suspects,omitzero"` // with --report
	Precision            string             `json:"precision"`
	Seconds              float64            `json:"seconds"`
	*distillationResult
}

func (j *trainingJob) report(cmd *cobra.Command, model *nn.Model, run *trainingDisplay, suspects []train.Suspect) error {
	took, plan, scores := time.Since(j.began), run.plan, run.scores
	printRecall(cmd, run.recall)
	if wantsJSON(cmd) {
		result := trainingResult{
			Model: j.out, Classes: model.Labels, Unscored: plan.HeldOut.AbsentClasses(), TrainImages: plan.TrainImages, ValImages: plan.ValImages,
			Skipped: plan.Skipped, Suspects: suspects, Recall: run.recall, Precision: plan.Precision, Seconds: took.Round(time.Millisecond).Seconds(),
		}
		if result.distillationResult = newDistillationResult(run.distillation); scores != nil {
			result.Accuracy, result.MeanClassAccuracy, result.Intervals = &scores.Accuracy, &scores.MeanClassAccuracy, new(scores.Intervals())
		}
		if result.LabelThresholds = model.LabelThresholds; scores != nil && scores.MultiLabel {
			result.MeanAveragePrecision = &scores.MeanAveragePrecision
		}
		return printJSON(cmd, result)
	}
	switch {
	case scores == nil:
		printf(cmd, "No images were held out, so the model has no score.")
	case scores.MultiLabel:
		printf(cmd, "%s, on %d held-out images. %s", describeLabelScores(scores), scores.Images, intervalNote)
		printUnscored(cmd, scores.Unscored)
	default:
		in := scores.Intervals()
		printf(cmd, "Accuracy %s, mean per class %s, on %d held-out images. %s",
			withInterval(scores.Accuracy, in.Accuracy), withInterval(scores.MeanClassAccuracy, in.MeanClassAccuracy), scores.Images, intervalNote)
		printUnscored(cmd, plan.HeldOut.AbsentClasses())
	}
	printDistillation(cmd, run.distillation, scores)
	printf(cmd, "Saved %s after %s.", printable(j.out), took.Round(100*time.Millisecond))
	printf(cmd, "Try it: cnn predict --model %s IMAGE...", shellWord(j.out))
	return nil
}
