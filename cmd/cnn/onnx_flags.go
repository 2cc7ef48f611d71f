package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/bom"
	"github.com/cnn/cnn/nn/onnx"
	"github.com/cnn/cnn/train"
)

// addONNXFlags adds the flags that say what an ONNX file from elsewhere leaves unsaid.
func addONNXFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("onnx-scaling", "", "the `SCALING` of pixels that an ONNX model expects: 0..1, -1..1, 0..255, imagenet or caffe")
	flags.Float32Slice("onnx-mean", nil, "`R,G,B` or one value to subtract, from pixels in 0..1 unless --onnx-scaling says otherwise")
	flags.Float32Slice("onnx-std", nil, "`R,G,B` or one value to divide by after that")
	flags.String("onnx-fit", "", "how an ONNX model's images were brought to size: squash (the default), crop or pad")
	flags.String("onnx-size", "", "`HxW` of an ONNX model's images, where the file leaves it open")
	flags.String("onnx-labels", "", "an ONNX model's class names: a `FILE` with one a line, or a list such as cat,dog")
	flags.Bool("onnx-multi-label", false, "an ONNX model's logits each take a sigmoid (default: only if its graph ends in one)")
	flags.Lookup("onnx-mean").DefValue, flags.Lookup("onnx-std").DefValue = "", "" // Keeps "(default [])" out of the help.
}

// onnxOptions reads the flags of addONNXFlags. A command without them has no options.
func onnxOptions(cmd *cobra.Command) ([]onnx.Option, error) {
	var options []onnx.Option
	flags := cmd.Flags()
	if flags.Changed("onnx-labels") {
		labels, err := readLabels(flagText(cmd, "onnx-labels"))
		if err != nil {
			return nil, usagef("--onnx-labels: %w", err)
		}
		options = append(options, onnx.Labels(labels...))
	}
	if flags.Changed("onnx-multi-label") {
		options = append(options, onnx.MultiLabel(flagText(cmd, "onnx-multi-label") == "true"))
	}
	if !slices.ContainsFunc([]string{"onnx-scaling", "onnx-mean", "onnx-std"}, flags.Changed) {
		if flags.Changed("onnx-size") || flags.Changed("onnx-fit") {
			return nil, usagef("--onnx-size and --onnx-fit need --onnx-scaling, or --onnx-mean and --onnx-std")
		}
		return options, nil
	}
	pre, err := onnxPreprocess(cmd)
	if err != nil {
		return nil, usageError{err}
	}
	return append(options, onnx.Preprocess(pre)), nil
}

func onnxPreprocess(cmd *cobra.Command) (pre data.Preprocess, err error) {
	flags := cmd.Flags()
	if flags.Changed("onnx-scaling") {
		if pre, err = onnx.Scaling(flagText(cmd, "onnx-scaling")); err != nil {
			return pre, fmt.Errorf("--onnx-scaling: %w", err)
		}
	}
	for name, values := range map[string]*[]float32{"onnx-mean": &pre.Mean, "onnx-std": &pre.Std} {
		if flags.Changed(name) {
			if *values, err = flags.GetFloat32Slice(name); err != nil {
				return pre, err
			}
			if pre.BGR {
				slices.Reverse(*values)
			}
		}
	}
	pre.Fit = data.Fit(flagText(cmd, "onnx-fit"))
	if flags.Changed("onnx-size") {
		if pre.Height, pre.Width, err = train.ParseSize(flagText(cmd, "onnx-size")); err != nil {
			return pre, fmt.Errorf("--onnx-size must be HxW: %w", err)
		}
	}
	return pre, nil
}

// readLabels takes the name of a file with a label on each line, or else labels between commas.
func readLabels(argument string) ([]string, error) {
	labels := strings.Split(argument, ",")
	if content, err := os.ReadFile(argument); err == nil {
		if content = bom.Decode(content); !utf8.Valid(content) {
			return nil, fmt.Errorf("%s is not valid text; save it as UTF-8", argument)
		}
		labels = strings.FieldsFunc(strings.TrimSpace(string(content)), func(r rune) bool { return r == '\n' || r == '\r' })
	} else if len(labels) == 1 {
		return nil, err
	}
	for i, label := range labels {
		if labels[i] = strings.TrimSpace(label); labels[i] == "" {
			return nil, errors.New("one of them is empty")
		}
	}
	return labels, nil
}
