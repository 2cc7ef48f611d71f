package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
)

// flushInterval is the least time between writes of results, since a write costs as much as decoding a digit.
const flushInterval = 20 * time.Millisecond

func newPredictCommand() *cobra.Command {
	var modelName, precision, explainDir string
	var top, batch int
	var minConfidence float32
	var outputs inboxFlags
	cmd := &cobra.Command{
		Use:   "predict --model MODEL PATH...",
		Short: "Classify files and folders",
		Long: `Classify image files, and every image in a folder, an archive, IDX files or a CSV,
and print a line for each.

An image that cannot be read is reported and the rest go on; the exit status is then 1.`,
		Example: `  cnn predict --model zoo/resnet50 --top 3 cat.jpg
  cnn predict --model model.zip cat.jpg --explain heat
  cnn predict --model model.zip inbox --min-confidence 0.8 --csv inbox.csv --sort sorted
  cnn predict --model model.zip photos/ --json > predictions.jsonl`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return usagef("name at least one image file or folder")
			case explainDir == "" && cmd.Flags().Changed("explain"):
				return usagef("--explain is empty; give a folder for the heat maps")
			case !wantsJSON(cmd) && !cmd.Flags().Changed("top"):
				top = 1
			}
			options := []infer.Option{infer.Top(top), infer.MinConfidence(minConfidence), infer.MaxBatch(batch), infer.Precision(precision)}
			if err := infer.Check(options...); err != nil {
				return asUsage(err)
			}
			if err := outputs.check(cmd, args); err != nil {
				return err
			}
			images, err := listImages(cmd, args)
			if err != nil {
				return err
			}
			defer func() { _ = images.Close() }()
			model, err := openClassifier(cmd, modelName)
			if err != nil {
				return err
			}
			if model.NumbersOnly() {
				logf(cmd, "The model does not name its classes, so an answer is an output's position, from 0; --onnx-labels names them.")
			}
			if batch == 0 {
				options = append(options, infer.MaxBatch(batchFor(images)))
			}
			predictor, err := infer.New(model, options...)
			if err != nil {
				return asUsage(err)
			}
			var maps *heatMaps
			if explainDir != "" {
				if maps, err = newHeatMaps(model, images, explainDir); err != nil {
					return err
				}
			}
			if err := outputs.open(model); err != nil {
				return err
			}
			return predictFiles(cmd, predictor, images, maps, &outputs)
		},
	}
	modelFlag(cmd, &modelName)
	cmd.Flags().IntVar(&top, "top", 5, "how many of the likeliest classes to give; without --json, one unless this is set")
	cmd.Flags().IntVar(&batch, "batch", 0, "the most images in the network at once (default: by their size)")
	minConfidenceFlag(cmd, &minConfidence)
	outputs.add(cmd)
	precisionFlag(cmd, &precision)
	cmd.Flags().StringVar(&explainDir, "explain", "", "write each image's Grad-CAM heat map, for its label, into this `DIR`")
	addONNXFlags(cmd)
	require(cmd, "model")
	return cmd
}

func minConfidenceFlag(cmd *cobra.Command, least *float32) {
	cmd.Flags().Float32Var(least, "min-confidence", 0, `answer "unknown" under this confidence, from 0 to 1, and for unfamiliar pictures`)
}

// predictFiles prints a line for each image, hands it to outputs, and writes its heat map unless maps is nil.
func predictFiles(cmd *cobra.Command, predictor *infer.Predictor, images *data.Listing, maps *heatMaps, outputs *inboxFlags) (err error) {
	lines := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	cmd.SetOut(lines)
	defer func() { err = cmp.Or(err, lines.Flush()) }()
	failed, flushed := 0, time.Now()
	for i, result := range predictor.PredictListing(cmd.Context(), images) {
		if _, unreadable := errors.AsType[infer.ImageError](result.Err); unreadable {
			failed++
			_ = lines.Flush() // Its message must follow the lines before. The next write reports any failure.
		} else if result.Err != nil {
			return result.Err
		}
		if err := outputs.take(images, i, result); err != nil {
			return err
		}
		var heatMap string
		if maps != nil && result.Err == nil {
			if heatMap, err = maps.write(images, i, result.Top[0].Label); err != nil {
				return fmt.Errorf("the heat map of %s: %w", images.Name(i), err)
			}
		}
		if err := printResult(cmd, images.Name(i), result, heatMap); err != nil {
			return err
		}
		if time.Since(flushed) > flushInterval {
			_, flushed = lines.Flush(), time.Now()
		}
	}
	if err := cmp.Or(lines.Flush(), outputs.finish(cmd)); err != nil {
		return err
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d images could not be classified", failed, images.Len())
	}
	return nil
}

// topFields is the middle of a prediction's line: the likeliest classes, each with its probability.
func topFields(prediction infer.Prediction) (fields string) {
	for i, class := range prediction.Top {
		if i == 0 && prediction.Abstained {
			class.Label = fmt.Sprintf("%s (perhaps %s)", infer.Unknown, class.Label)
		}
		fields += "\t" + printable(class.Label) + "\t" + percent(float64(class.Probability))
	}
	return fields
}

// printResult prints an image's line. heatMap may be empty.
func printResult(cmd *cobra.Command, path string, result infer.Result, heatMap string) error {
	switch {
	case result.Err != nil:
		return printUnreadable(cmd, path, result.Err.Error())
	case wantsJSON(cmd):
		return printJSON(cmd, struct {
			ID string `json:"id"`
			infer.Prediction
			Unfamiliar *bool  `json:"unfamiliar,omitempty"`
			HeatMap    string `json:"heat_map,omitempty"`
		}{path, result.Prediction, result.UnfamiliarIfKnown(), heatMap})
	}
	line := printable(path) + topFields(result.Prediction)
	if result.Labels != nil && !cmd.Flags().Changed("top") {
		line = printable(path) + labelFields(result.Prediction)
	}
	if heatMap != "" {
		line += "\t" + printable(heatMap)
	}
	if result.Unfamiliar {
		line += "\tunfamiliar"
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), line)
	return err
}
