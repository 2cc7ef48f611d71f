package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/train"
)

func newThresholdCommand() *cobra.Command {
	var modelName, out string
	var source dataFlags
	var options []train.Option
	cmd := &cobra.Command{
		Use:   "threshold --model MODEL --data PATH --recall CLASS=SHARE --out FILE.zip",
		Short: "Have a trained model catch a share of a class, and print the false alarms",
		Long: `Write a copy of a model that catches a given share of a class, without training it again.

The threshold is set on the images that the model did not train on, so the data that it was
trained with will do if some of that was held out. Every command then applies it.`,
		Example: `  cnn threshold --model model.zip --data photos --recall scratch=0.95 --out strict.zip`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := train.Check(options...); err != nil {
				return asUsage(err)
			}
			if err := checkModelOut(cmd, out); err != nil {
				return err
			}
			model, err := openClassifier(cmd, modelName)
			if err != nil {
				return err
			}
			images, err := source.open(cmd)
			if err != nil {
				return err
			}
			defer func() { _ = images.Close() }()
			display := newTrainingDisplay(cmd)
			model, costs, err := train.SetRecall(cmd.Context(), model, images, append(options, train.Observe(display.hooks()))...)
			display.bar.clear()
			if err != nil {
				return asUsage(err)
			}
			if err := model.Save(out); err != nil {
				return err
			}
			if printRecall(cmd, costs); wantsJSON(cmd) {
				return printJSON(cmd, map[string]any{"model": out, "recall": costs})
			}
			printf(cmd, "Wrote %s.", printable(out))
			return nil
		},
	}
	modelFlag(cmd, &modelName)
	source.add(cmd, labelledImagesHelp)
	settingFlags(cmd, &options, "", "recall", "exclude")
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write")
	addONNXFlags(cmd)
	require(cmd, "model", "data", "recall", "out")
	return cmd
}

// printRecall says what each threshold costs. With --json it gives only the warnings.
func printRecall(cmd *cobra.Command, costs []train.RecallCost) {
	share := func(part, whole int) string {
		value := float64(part) / float64(max(whole, 1))
		return withInterval(value, train.ShareInterval(value, whole))
	}
	for _, c := range costs {
		if !wantsJSON(cmd) {
			printf(cmd, "%q is answered from a probability of %.3g, to catch %s of it. On images that the model did not learn from:",
				c.Class, c.Threshold, percent(c.Target))
			printf(cmd, "  caught        %s, %d of %d; without the threshold %d", share(c.Caught, c.Images), c.Caught, c.Images, c.CaughtBefore)
		}
		if !wantsJSON(cmd) && c.Others > 0 {
			printf(cmd, "  false alarms  %s, %d of %d; without the threshold %d", share(c.FalseAlarms, c.Others), c.FalseAlarms, c.Others, c.FalseAlarmsBefore)
		}
		switch {
		case c.Images < c.ImagesNeeded:
			logf(cmd, "Too few images to support a recall of %s: %q has %s that the model did not learn from, and needs %d. It may well catch less.",
				percent(c.Target), c.Class, quote.Count(c.Images, "image"), c.ImagesNeeded)
		case float64(c.Caught) < c.Target*float64(c.Images):
			logf(cmd, "%q falls short of its target: where an image reaches two thresholds, the likelier class takes it.", c.Class)
		}
	}
}
