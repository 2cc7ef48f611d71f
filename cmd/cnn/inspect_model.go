package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// labelsShown keeps ImageNet's thousand names from filling the screen; --json has them all.
const labelsShown = 120

func printModel(cmd *cobra.Command, model *nn.Model) error {
	rows, previous := [][]string{{"#", "LAYER", "TYPE", "OUTPUT", "PARAMETERS", "READS"}}, nn.Input
	for i, step := range model.Steps() {
		kind, parameters, reads := step.Op.Kind(), "", strings.Join(step.Inputs, ", ")
		if settings, ok := step.Op.(fmt.Stringer); ok {
			kind += " " + settings.String()
		}
		if n := step.Parameters(); n > 0 {
			parameters = strconv.Itoa(n)
		}
		if reads == previous {
			reads = ""
		}
		rows, previous = append(rows, []string{strconv.Itoa(i + 1), step.Name, kind, step.Output.String(), parameters, reads}), step.Name
	}
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	printf(cmd, "")

	labels := strings.Join(labelsWithThresholds(model)[:min(len(model.Labels), labelsShown)], ", ")
	if len(model.Labels) > labelsShown {
		labels += ", ... (--json lists all)"
	}
	labels = fmt.Sprintf("%d%s: %s", len(model.Labels), when(model.MultiLabel, ", several to an image"), labels)
	if model.Headless {
		labels = fmt.Sprintf("none: a backbone with no head, which gives %d features; cnn finetune --from takes it", len(model.Labels))
	}
	rows = [][]string{
		{"Network", phrases(model.Architecture, fmt.Sprint(model.Parameters(), " parameters"), when(model.Quantized(), "int8"))},
		{"Version", model.Version()},
		{"Input", describePreprocess(model.Input(), model.Preprocess)},
		{"Labels", labels},
	}
	if model.Temperature != 0 {
		rows = append(rows, []string{"Temperature", fmt.Sprintf("%.3g", model.Temperature)})
	}
	for _, each := range model.Recall {
		rows = append(rows, []string{"Recall", fmt.Sprintf("%s from a probability of %.3g, to catch %s", each.Class, each.Threshold, percent(each.Target))})
	}
	if n := model.Novelty; n != nil {
		basis := cmp.Or(when(n.HeldOut > 0, "set on %d images", n.HeldOut), "an estimate")
		rows = append(rows, []string{"Novelty", fmt.Sprintf("unfamiliar beyond a distance of %.3g after %s, %s", n.Threshold, n.Layer, basis)})
	}
	for _, run := range model.History {
		rows = append(rows, []string{"Trained", describeRun(run)})
		if settings, err := json.Marshal(run.Settings); err == nil && run.Settings != nil {
			rows = append(rows, []string{"  with", string(settings)})
		}
	}
	if scores := model.Scores; scores != nil {
		rows = append(rows, []string{"Scores", phrases(
			when(scores.MeanAveragePrecision > 0, "mean average precision %s", percent(scores.MeanAveragePrecision)),
			"accuracy "+percent(scores.Accuracy)+when(scores.Images > 0, " (95%% interval %v)", train.ShareInterval(scores.Accuracy, scores.Images)),
			when(scores.MeanClassAccuracy > 0, "mean per class %s", percent(scores.MeanClassAccuracy)),
			when(scores.F1 > 0, "F1 %.4f", scores.F1),
			when(scores.Images > 0, "%d images", scores.Images),
			when(scores.Split != "", "on %s", scores.Split),
		)})
	}
	if model.Checkpoint != nil {
		rows = append(rows, []string{"Checkpoint", "of an unfinished run, which --resume continues"})
	}
	return printTable(cmd, rows)
}

func describePreprocess(input nn.Shape, pre data.Preprocess) string {
	return phrases(
		input.String(), string(cmp.Or(pre.Fit, data.Squash)),
		when(pre.CropFraction > 0, "middle %g", pre.CropFraction),
		string(cmp.Or(pre.Filter, data.Bilinear)), when(pre.BGR, "BGR"),
		when(true, "0..%g", cmp.Or(pre.Range, 1)),
		when(pre.Mean != nil, "mean %.4g", pre.Mean), when(pre.Std != nil, "std %.4g", pre.Std),
		when(pre.Range16 != data.Range16{}, "16-bit and float values from %v", pre.Range16),
		when(pre.LightOnDark, "turned light on dark"),
	)
}

func describeRun(run nn.Run) string {
	return phrases(
		when(!run.Date.IsZero(), "%s", run.Date.Format(time.DateTime+" MST")),
		when(run.From != "", "from %s", run.From),
		when(run.Teacher != "", "taught by %s", run.Teacher),
		when(run.Data != "", "on %s", run.Data),
		when(run.Images > 0, "%d images", run.Images),
		when(len(run.Epochs) > 0, "epochs: %d", len(run.Epochs)),
		when(run.Seconds > 0, "%.1f s", run.Seconds),
	)
}

func printModelJSON(cmd *cobra.Command, name string, model *nn.Model) error {
	var layers []map[string]any
	for _, step := range model.Steps() {
		layers = append(layers, map[string]any{
			"name": step.Name, "type": step.Op.Kind(), "inputs": step.Inputs, "settings": step.Op,
			"output": []int{step.Output.H, step.Output.W, step.Output.C}, "parameters": step.Parameters(),
		})
	}
	return printJSON(cmd, map[string]any{
		"model": name, "architecture": model.Architecture, "version": model.Version(), "parameters": model.Parameters(),
		"labels": model.Labels, "preprocess": model.Preprocess, "temperature": cmp.Or(model.Temperature, 1),
		"history": append([]nn.Run{}, model.History...), "scores": model.Scores, "recall": model.Recall, "novelty": model.Novelty,
		"multi_label": model.MultiLabel, "label_thresholds": model.LabelThresholds,
		"headless": model.Headless, "int8": model.Quantized(), "checkpoint": model.Checkpoint != nil, "layers": layers,
	})
}
