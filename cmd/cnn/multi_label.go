package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// This file prints what only a multi-label model has.

// printLabelScores is the whole of a multi-label evaluation.
func printLabelScores(cmd *cobra.Command, result *train.Evaluation) error {
	rows := [][]string{{"LABEL", "IMAGES", "AVERAGE PRECISION", "THRESHOLD", "PRECISION", "RECALL", "F1", "MISSED", "FALSE ALARMS"}}
	intervals := result.Intervals()
	for i, label := range result.PerClass {
		if in := intervals.PerClass[i]; label.Images+label.FalseAlarms > 0 {
			rows = append(rows, []string{
				label.Class, fmt.Sprint(label.Images), withInterval(label.AveragePrecision, in.AveragePrecision), fmt.Sprintf("%.3g", label.Threshold),
				withInterval(label.Precision, in.Precision), withInterval(label.Recall, in.Recall), withInterval(label.F1, in.F1),
				fmt.Sprint(label.Missed), fmt.Sprint(label.FalseAlarms),
			})
		}
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	if err := printThresholds(cmd, result); err != nil {
		return err
	}
	printf(cmd, "\n%s, on %d images.\n%s", describeLabelScores(result), result.Images, intervalNote)
	printUnscored(cmd, result.Unscored)
	return nil
}

func describeLabelScores(e *train.Evaluation) string {
	in := e.Intervals()
	return fmt.Sprintf("Mean average precision %s, mean F1 %s, all labels right %s",
		withInterval(e.MeanAveragePrecision, in.MeanAveragePrecision), withInterval(e.F1, in.F1), withInterval(e.Accuracy, in.Accuracy))
}

// labelFields is the middle of a prediction's line: each label that passes, with its probability.
func labelFields(prediction infer.Prediction) (fields string) {
	if prediction.Abstained {
		fields = "\t" + infer.Unknown + ", perhaps"
	}
	for i, label := range prediction.Labels {
		fields += "\t" + printable(label) + "\t" + percent(float64(prediction.Confidences[i]))
	}
	return fields + when(len(prediction.Labels) == 0, "\t%s", infer.NoLabel)
}

// labelsWithThresholds is the model's labels as inspect shows them.
func labelsWithThresholds(model *nn.Model) []string {
	labels := make([]string, len(model.Labels))
	for i, label := range model.Labels {
		labels[i] = label + when(model.MultiLabel, " (from %.3g)", model.LabelThreshold(i))
	}
	return labels
}
