package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/train/report"
)

const uncheckedScore = "The model has no hashes of some or all of its training images; if any of those are among these, the score flatters."

func newEvalCommand() *cobra.Command {
	var (
		modelNames           []string
		precision, sheetPath string
		source               dataFlags
		exclude              []string
		includeTrained       bool
		page                 reportFlag
	)
	cmd := &cobra.Command{
		Use:   "eval --model MODEL --data PATH",
		Short: "Score a model on labelled images, or compare several",
		Long: `Score a model on labelled images.

Where the data has splits, it reads test, else val. Classes are matched by name.
Images that the model trained on are left out, with their near copies and their groups.

Several models are compared with the first, on the images that none of them trained on.`,
		Example: `  cnn eval --model model.zip --data photos
  cnn eval --model model.zip --data photos --report report.html
  cnn eval --model old.zip --model new.zip --data photos --csv answers.csv
  cnn eval --model zoo/lenet5 --data mnist --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := []train.Option{train.Set("precision", precision)}
			for _, class := range exclude {
				options = append(options, train.Set("exclude", class))
			}
			if includeTrained {
				options = append(options, train.IncludeTrained())
			}
			if page.wanted() {
				options = append(options, train.KeepFeatures())
			}
			if sheetPath != "" {
				options = append(options, train.KeepProbabilities())
			}
			if page.wanted() && len(modelNames) > 1 {
				return usagef("--report and --suspects are of one model; give one --model, or compare them with --csv")
			}
			if sheetPath != "" && sameName(sheetPath, page.sheet) {
				return usagef("--csv and --suspects both name %s; choose another name for one", sheetPath)
			}
			if err := infer.Check(infer.Precision(precision)); err != nil {
				return asUsage(err)
			}
			if err := cmp.Or(page.check(cmd), checkSheet(cmd)); err != nil {
				return err
			}
			models, err := openClassifiers(cmd, modelNames)
			if err != nil {
				return err
			}
			images, err := source.open(cmd)
			if err != nil {
				return err
			}
			defer func() { _ = images.Close() }()
			if err := page.checkData(images); err != nil {
				return err
			}
			display := newTrainingDisplay(cmd)
			options = append(options, train.Observe(display.hooks()))
			if len(models) > 1 {
				comparison, err := train.Compare(cmd.Context(), models, images, options...)
				display.bar.clear()
				if err != nil {
					return asUsage(err)
				}
				err = writeSheet(cmd, sheetPath, func(path string) error { return comparison.WriteSheet(path, modelNames) })
				return cmp.Or(printComparison(cmd, comparison, modelNames), err)
			}
			model, modelName := models[0], modelNames[0]
			result, err := train.Evaluate(cmd.Context(), model, images, options...)
			display.bar.clear()
			if err != nil {
				return asUsage(err)
			}
			// A sheet or a report that fails must not cost the scores.
			sheetErr := writeSheet(cmd, sheetPath, result.WriteSheet)
			suspects, err := page.write(cmd, report.Config{Model: model, Scores: result, Images: images, ModelName: modelName, DataName: source.name()})
			return cmp.Or(printEvaluation(cmd, result, suspects), sheetErr, err)
		},
	}
	cmd.Flags().StringArrayVar(&modelNames, "model", nil, "the `MODEL`: a .zip, an .onnx file, zoo/NAME or timm/NAME; repeat it to compare models")
	source.add(cmd, labelledImagesHelp)
	excludeFlag(cmd, &exclude)
	cmd.Flags().BoolVar(&includeTrained, "include-trained", false, "score the images that the model trained on too")
	precisionFlag(cmd, &precision)
	cmd.Flags().StringVar(&sheetPath, "csv", "", "write each image's label, answer and probabilities to this `FILE.csv`")
	page.add(cmd)
	addONNXFlags(cmd)
	require(cmd, "model", "data")
	return cmd
}

func openClassifiers(cmd *cobra.Command, names []string) (models []*nn.Model, err error) {
	models = make([]*nn.Model, len(names))
	for i, name := range names {
		if models[i], err = openClassifier(cmd, name); err != nil {
			return nil, err
		}
	}
	return models, nil
}

// writeSheet carries out --csv, if it was given.
func writeSheet(cmd *cobra.Command, path string, write func(path string) error) error {
	if path == "" {
		return nil
	}
	if err := write(path); err != nil {
		return fmt.Errorf("--csv: %w", err)
	}
	logf(cmd, "Wrote %s.", printable(path))
	return nil
}

// evaluationResult is an evaluation in --json.
type evaluationResult struct {
	*train.Evaluation
	Intervals train.Intervals `json:"intervals"`
}

func newEvaluationResult(e *train.Evaluation) evaluationResult {
	return evaluationResult{e, e.Intervals()}
}

func printEvaluation(cmd *cobra.Command, result *train.Evaluation, suspects []train.Suspect) error {
	logSkipped(cmd, result.Skipped)
	if result.LeftOut > 0 {
		logf(cmd, "Left out %d images that the model trained on, or that are near copies of such images or in their groups.", result.LeftOut)
	}
	if result.Unfamiliar > 0 {
		logf(cmd, "%d of %d images are unfamiliar to the model; under --min-confidence they would be unknown.", result.Unfamiliar, result.Images)
	}
	if result.Unchecked {
		logf(cmd, uncheckedScore)
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, struct {
			evaluationResult
			Suspects []train.Suspect `json:"suspects,omitzero"`
		}{newEvaluationResult(result), suspects})
	}
	if result.MultiLabel {
		return printLabelScores(cmd, result)
	}
	rows := [][]string{{"CLASS", "IMAGES", "PRECISION", "RECALL", "F1"}}
	intervals := result.Intervals()
	for i, class := range result.PerClass {
		if in := intervals.PerClass[i]; class.Images > 0 {
			rows = append(rows, []string{
				class.Class, fmt.Sprint(class.Images),
				withInterval(class.Precision, in.Precision), withInterval(class.Recall, in.Recall), withInterval(class.F1, in.F1),
			})
		}
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	if err := printConfusion(cmd, result); err != nil {
		return err
	}
	if err := printThresholds(cmd, result); err != nil {
		return err
	}
	printf(cmd, "\nAccuracy %s, mean per class %s, mean F1 %s, on %d images.\n%s",
		withInterval(result.Accuracy, intervals.Accuracy), withInterval(result.MeanClassAccuracy, intervals.MeanClassAccuracy),
		withInterval(result.F1, intervals.F1), result.Images, intervalNote)
	printUnscored(cmd, result.Unscored)
	return nil
}

func printUnscored(cmd *cobra.Command, classes []string) {
	if len(classes) > 0 {
		printf(cmd, "No image was scored of these classes: %s.", quote.Classes(classes))
	}
}

func printThresholds(cmd *cobra.Command, result *train.Evaluation) error {
	printf(cmd, "\nConfidence has an expected calibration error of %.3f. With cnn serve --min-confidence:", result.CalibrationError)
	rows := [][]string{{"MIN-CONFIDENCE", "COVERAGE", "ERROR RATE", "MISTAKES"}}
	for _, row := range result.Thresholds {
		rows = append(rows, []string{
			fmt.Sprint(row.MinConfidence), shareOf(row.Coverage, result.Images), shareOf(row.ErrorRate, row.Answered),
			fmt.Sprintf("%d of %d", row.Mistakes, row.Answered),
		})
	}
	return printTable(cmd, rows)
}

// printConfusion prints the matrix where a terminal can hold it, and else its largest mistakes.
func printConfusion(cmd *cobra.Command, result *train.Evaluation) error {
	const widest = 20
	if len(result.PerClass) > widest {
		return printMistakes(cmd, result)
	}
	printf(cmd, "\nConfusion: a row for each true class, and a column for each prediction, in the same order.")
	rows := make([][]string, len(result.Confusion))
	for i, counts := range result.Confusion {
		rows[i] = []string{result.PerClass[i].Class}
		for _, count := range counts {
			rows[i] = append(rows[i], fmt.Sprintf("%*d", len(fmt.Sprint(result.Images)), count))
		}
	}
	return printTable(cmd, rows)
}

func printMistakes(cmd *cobra.Command, result *train.Evaluation) error {
	const shown = 15
	mistakes := result.Confusions()
	if len(mistakes) == 0 {
		return nil
	}
	printf(cmd, "\nThe commonest mistakes; --json gives the whole confusion matrix.")
	rows := [][]string{{"CLASS", "TAKEN FOR", "IMAGES"}}
	for _, m := range mistakes[:min(len(mistakes), shown)] {
		rows = append(rows, []string{m.Class, m.TakenFor, fmt.Sprint(m.Images)})
	}
	return printTable(cmd, rows)
}
