package main

import (
	"cmp"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

// openClassifier opens a MODEL that must have a head.
func openClassifier(cmd *cobra.Command, name string) (*nn.Model, error) {
	model, err := openModel(cmd, name)
	return model, cmp.Or(err, model.CheckHead())
}

// openModel opens a MODEL argument, and shows the progress of any download.
func openModel(cmd *cobra.Command, name string) (*nn.Model, error) {
	options, err := onnxOptions(cmd)
	if err != nil {
		return nil, err
	}
	bar := newProgress(cmd, "Downloading "+name, progressbar.OptionShowBytes(true))
	defer bar.clear()
	return zoo.Open(cmd.Context(), name, zoo.Progress(bar.update), zoo.ONNX(options...))
}
