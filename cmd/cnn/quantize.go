package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func newQuantizeCommand() *cobra.Command {
	var modelName, path, out string
	var exclude []string
	cmd := &cobra.Command{
		Use:   "quantize --model MODEL --data PATH --out FILE.zip",
		Short: "Write an int8 model and print the accuracy before and after",
		Long: `Write a model that multiplies in int8, in a zip of about a quarter of the size.

A few hundred of the images set the range of each layer's input. Both models are
then scored as cnn eval would score them. Images of other classes than the model's
serve for the ranges too, but give no score.`,
		Example: `  cnn quantize --model model.zip --data photos --out model-int8.zip`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkModelOut(out, map[string]string{"data": path, "full-precision model": modelName}); err != nil {
				return err
			}
			model, err := openModel(cmd, modelName)
			if err != nil {
				return err
			}
			images, err := data.OpenContext(cmd.Context(), path)
			if err != nil {
				return err
			}
			defer func() { _ = images.Close() }()
			chosen, err := images.Exclude(exclude...)
			if err != nil {
				return err
			}
			return quantizeAndScore(cmd, model, chosen, out)
		},
	}
	cmd.Flags().StringVar(&modelName, "model", "", "the `MODEL`: a .zip, an .onnx file or zoo/NAME")
	cmd.Flags().StringVar(&path, "data", "", "typical images: the `PATH` of class folders, an archive, IDX files or a CSV")
	cmd.Flags().StringVar(&out, "out", "", "the `FILE` to write")
	cmd.Flags().StringArrayVar(&exclude, "exclude", nil, "leave out a `CLASS`; may be repeated")
	addONNXFlags(cmd)
	require(cmd, "model", "data", "out")
	return cmd
}

func quantizeAndScore(cmd *cobra.Command, model *nn.Model, images *data.Set, out string) error {
	if !engine.HasInt8() {
		logf(cmd, "The instruction set in use, %s, has no int8 here: the model will run in fp32 on rounded weights, "+
			"and may score differently where there is int8.", engine.ISA())
	}
	quantized, err := nn.Quantize(cmd.Context(), model, images)
	if err != nil {
		return err
	}
	display := newTrainingDisplay(cmd)
	var after *train.Evaluation
	before, err := train.Evaluate(cmd.Context(), model, images, train.Observe(display.hooks()))
	if err == nil {
		after, err = train.Evaluate(cmd.Context(), quantized, images, train.Observe(display.hooks()))
	}
	display.bar.clear()
	if cmd.Context().Err() != nil {
		return cmd.Context().Err()
	}
	result := map[string]any{"model": out, "accuracy_before": nil, "accuracy": nil, "images": 0}
	if err != nil {
		logf(cmd, "The accuracy was not measured: %s", printable(err.Error()))
	} else {
		logSkipped(cmd, before.Skipped)
		result["skipped"] = before.Skipped
		quantized.Scores = &nn.Scores{Images: after.Images, Accuracy: after.Accuracy, MeanClassAccuracy: after.MeanClassAccuracy, F1: after.F1}
		result["accuracy_before"], result["accuracy"], result["images"] = before.Accuracy, after.Accuracy, after.Images
		result["calibration_error_before"], result["calibration_error"] = before.CalibrationError, after.CalibrationError
	}
	if err := quantized.Save(out); err != nil {
		return err
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}
	if after != nil {
		printf(cmd, "Accuracy %s before and %s after, on %d images.", percent(before.Accuracy), percent(after.Accuracy), after.Images)
		printf(cmd, "Expected calibration error %.3f before and %.3f after.", before.CalibrationError, after.CalibrationError)
	}
	printf(cmd, "Wrote %s.", printable(out))
	return nil
}
