package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func newQuantizeCommand() *cobra.Command {
	var modelName, out string
	var source dataFlags
	var exclude []string
	cmd := &cobra.Command{
		Use:   "quantize --model MODEL --data PATH --out FILE.zip",
		Short: "Write an int8 model and print the accuracy before and after",
		Long: `Write a model that multiplies in int8, in a zip of about a quarter of the size.

The images set the range of each layer's input, so they must show every class, rare ones
too. Layers whose rounding would change the model's answers stay in float. That needs no
labels; with labels, both models are also scored as cnn eval would score them.`,
		Example: `  cnn quantize --model model.zip --data photos --out model-int8.zip`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkModelOut(cmd, out); err != nil {
				return err
			}
			model, err := openClassifier(cmd, modelName)
			if err != nil {
				return err
			}
			if can := device.CPU.Capabilities(); !can.Int8 {
				logf(cmd, "The instruction set in use, %s, does not round activations to bytes, so the check of the answers simulates that. "+
					"Here the model runs, and is scored, with only its weights so rounded.", can.ISA)
			}
			images, err := source.open(cmd)
			if err != nil {
				return quantizeUnlabelled(cmd, model, &source, err, out)
			}
			defer func() { _ = images.Close() }()
			chosen, err := images.Exclude(exclude...)
			if err != nil {
				return err
			}
			display := newTrainingDisplay(cmd)
			result, err := train.Quantize(cmd.Context(), model, chosen, train.Observe(display.hooks()))
			display.bar.clear()
			if err != nil {
				return err
			}
			return saveQuantized(cmd, result, out)
		},
	}
	modelFlag(cmd, &modelName)
	source.add(cmd, "typical images: the `PATH` of a folder, an archive, IDX files or a CSV")
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write")
	excludeFlag(cmd, &exclude)
	addONNXFlags(cmd)
	require(cmd, "model", "data", "out")
	return cmd
}

// quantizeUnlabelled takes the images of sources that are no labelled set, for the reason given.
func quantizeUnlabelled(cmd *cobra.Command, model *nn.Model, source *dataFlags, reason error, out string) error {
	if source.expectsLabels() {
		return reason
	}
	images, err := source.openUnlabelled(cmd, reason)
	if err != nil {
		return err
	}
	defer func() { _ = images.Close() }()
	result := &train.Quantization{Unscored: reason}
	if result.Model, result.Agreement, err = nn.QuantizeAndCompare(cmd.Context(), model, images); err != nil {
		return err
	}
	return saveQuantized(cmd, result, out)
}

func saveQuantized(cmd *cobra.Command, result *train.Quantization, out string) error {
	agreement, before, after := result.Agreement, result.Before, result.After
	if result.Unscored != nil {
		logf(cmd, "The accuracy was not measured: %s", printable(setting.WithFlags(result.Unscored)))
	} else {
		logSkipped(cmd, before.Skipped)
		if before.Unchecked {
			logf(cmd, uncheckedScore)
		}
	}
	if err := result.Model.Save(out); err != nil {
		return err
	}
	switch {
	case wantsJSON(cmd) && after == nil:
		return printJSON(cmd, map[string]any{"model": out, "agreement": agreement, "images": 0, "accuracy_before": nil, "accuracy": nil})
	case wantsJSON(cmd):
		fields := map[string]any{
			"model": out, "agreement": agreement, "images": after.Images, "skipped": before.Skipped,
			"accuracy_before": before.Accuracy, "accuracy": after.Accuracy,
			"intervals_before": before.Intervals(), "intervals": after.Intervals(), "change": result.Change,
			"calibration_error_before": before.CalibrationError, "calibration_error": after.CalibrationError,
		}
		if after.MultiLabel {
			fields["mean_average_precision_before"], fields["mean_average_precision"] = before.MeanAveragePrecision, after.MeanAveragePrecision
		}
		return printJSON(cmd, fields)
	case after != nil:
		if err := printClassChanges(cmd, result.Change); err != nil {
			return err
		}
		printf(cmd, "\nAccuracy %s before and %s after, on %d images. %s",
			shareOf(before.Accuracy, before.Images), shareOf(after.Accuracy, after.Images), after.Images, intervalNote)
		printf(cmd, "%s", describeChange(result.Change))
		if after.MultiLabel {
			printf(cmd, "Mean average precision %s before and %s after.", withInterval(before.MeanAveragePrecision, before.Intervals().MeanAveragePrecision),
				withInterval(after.MeanAveragePrecision, after.Intervals().MeanAveragePrecision))
		}
		printf(cmd, "Expected calibration error %.3f before and %.3f after.", before.CalibrationError, after.CalibrationError)
	}
	printf(cmd, "While setting the ranges, int8 gave the model's own answer for %d of %d images, in %d classes.", agreement.Same, agreement.Images, agreement.Classes)
	if agreement.InFloat > 0 {
		printf(cmd, "Layers kept in float, since int8 would cost accuracy there: %d.", agreement.InFloat)
	}
	printf(cmd, "Wrote %s.", printable(out))
	return nil
}
