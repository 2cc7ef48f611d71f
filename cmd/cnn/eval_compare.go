package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/train"
)

// printComparison prints each model's scores, and how the later ones differ from the first.
func printComparison(cmd *cobra.Command, c *train.Comparison, names []string) (err error) {
	first := c.Evaluations[0]
	logSkipped(cmd, first.Skipped)
	if len(c.Unshared) > 0 {
		logf(cmd, "Left out the classes that only some of the models know: %s.", quote.Classes(c.Unshared))
	}
	if first.LeftOut > 0 {
		logf(cmd, "Left out %d images that one of the models trained on, or that are near copies of such images or in their groups.", first.LeftOut)
	}
	for i, scores := range c.Evaluations {
		if scores.Unchecked {
			logf(cmd, "%s: %s", printable(names[i]), uncheckedScore)
		}
	}
	if wantsJSON(cmd) {
		changes := append([]*train.Change{nil}, c.Changes...)
		for i, scores := range c.Evaluations {
			err = errors.Join(err, printJSON(cmd, struct {
				Model string `json:"model"`
				evaluationResult
				Unshared []string      `json:"unshared_classes"`
				Change   *train.Change `json:"change,omitempty"`
			}{names[i], newEvaluationResult(scores), c.Unshared, changes[i]}))
		}
		return err
	}
	printf(cmd, "On the same %s. %s", quote.Count(first.Images, "image"), intervalNote)
	rows := [][]string{{"MODEL", "ACCURACY", "MEAN PER CLASS", "MEAN F1"}}
	if first.MultiLabel {
		rows[0] = []string{"MODEL", "ALL LABELS RIGHT", "MEAN RECALL", "MEAN F1", "MEAN AVERAGE PRECISION"}
	}
	for i, scores := range c.Evaluations {
		in := scores.Intervals()
		rows = append(rows, []string{
			names[i], withInterval(scores.Accuracy, in.Accuracy), withInterval(scores.MeanClassAccuracy, in.MeanClassAccuracy), withInterval(scores.F1, in.F1),
		})
		if first.MultiLabel {
			rows[i+1] = append(rows[i+1], withInterval(scores.MeanAveragePrecision, in.MeanAveragePrecision))
		}
	}
	err = printTable(cmd, rows)
	for i, change := range c.Changes {
		before, after := printable(names[0]), printable(names[i+1])
		printf(cmd, "\nFrom %s to %s:", before, after)
		err = cmp.Or(err, printClassChanges(cmd, change), printChangedAnswers(cmd, "FIXED", change.Fixed), printChangedAnswers(cmd, "BROKEN", change.Broken))
		printf(cmd, "\n%s\n%s", describeChange(change), verdict(change, before, after))
	}
	return err
}

// printClassChanges lists every class, or of many, those that changed.
func printClassChanges(cmd *cobra.Command, change *train.Change) error {
	const many = 30
	rows, same := [][]string{{"CLASS", "IMAGES", "RECALL BEFORE", "AFTER", "CHANGE", "FIXED", "BROKEN", "FALSE ALARMS"}}, 0
	for _, c := range change.PerClass {
		if len(change.PerClass) > many && c.Fixed+c.Broken == 0 && c.FalseAlarmsBefore == c.FalseAlarmsAfter {
			same++
			continue
		}
		rows = append(rows, []string{
			c.Class, fmt.Sprint(c.Images), shareOf(c.RecallBefore, c.Images), shareOf(c.RecallAfter, c.Images), points(c.RecallAfter - c.RecallBefore),
			fmt.Sprint(c.Fixed), fmt.Sprint(c.Broken), fmt.Sprintf("%d to %d", c.FalseAlarmsBefore, c.FalseAlarmsAfter),
		})
	}
	if len(rows) > 1 {
		if err := printTable(cmd, rows); err != nil {
			return err
		}
	}
	if same > 0 {
		printf(cmd, "Classes with no change: %d.", same)
	}
	return nil
}

func printChangedAnswers(cmd *cobra.Command, title string, answers []train.ChangedAnswer) error {
	const shown = 10
	if len(answers) == 0 {
		return nil
	}
	rows := [][]string{{title, "LABEL", "BEFORE", "AFTER"}}
	for _, a := range answers[:min(len(answers), shown)] {
		rows = append(rows, []string{a.File, cmp.Or(a.Label, "-"), cmp.Or(a.Before, "-"), cmp.Or(a.After, "-")})
	}
	printf(cmd, "")
	err := printTable(cmd, rows)
	if len(answers) > shown {
		printf(cmd, "And %d more; --csv and --json have them all.", len(answers)-shown)
	}
	return err
}

func describeChange(c *train.Change) string {
	return fmt.Sprintf("%s changed: %d fixed and %d broken. Accuracy changes by %s points (%s to %s).",
		quote.Count(c.Changed, "answer"), len(c.Fixed), len(c.Broken), points(c.Accuracy), points(c.Interval.Low), points(c.Interval.High))
}

func verdict(c *train.Change, before, after string) string {
	if !c.BeyondChance {
		return fmt.Sprintf("The difference is within chance (p = %.2g): these images do not show which model is better.", c.PValue)
	}
	if c.Accuracy < 0 {
		before, after = after, before
	}
	return fmt.Sprintf("%s is better than %s, beyond chance (p = %.2g).", after, before, c.PValue)
}

// points formats a difference of two shares.
func points(difference float64) string { return fmt.Sprintf("%+.2f", 100*difference) }
