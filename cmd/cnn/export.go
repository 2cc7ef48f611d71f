package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/nn/onnx"
)

func newExportCommand() *cobra.Command {
	var modelName, out string
	cmd := &cobra.Command{
		Use:   "export --model MODEL --out FILE.onnx",
		Short: "Write a model as ONNX",
		Long: `Write a model as an ONNX file, with its labels and preprocessing in the metadata.

The graph takes "input", any number of preprocessed images with the channels first, and gives "logits".
A multi-label model also gives "probabilities", their sigmoid, and has its thresholds in the metadata.
A model with a threshold of recall also gives "class", its answer.`,
		Example: `  cnn export --model model.zip --out model.onnx
  cnn export --model keras.onnx --onnx-scaling 0..255 --onnx-labels cat,dog --out labelled.onnx`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkOutput(cmd, "out", []string{".onnx"}, onnx.CheckExport); err != nil {
				return err
			}
			model, err := openClassifier(cmd, modelName)
			if err != nil {
				return err
			}
			if err := onnx.Export(model, out); err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(cmd, map[string]any{"model": out, "classes": model.Labels, "preprocess": model.Preprocess})
			}
			in := model.Input()
			printf(cmd, "Wrote %s: input [batch, %d, %d, %d], logits [batch, %d].", printable(out), in.C, in.H, in.W, len(model.Labels))
			return nil
		},
	}
	modelFlag(cmd, &modelName)
	cmd.Flags().StringVar(&out, "out", "", "the .onnx `FILE` to write")
	addONNXFlags(cmd)
	require(cmd, "model", "out")
	return cmd
}
