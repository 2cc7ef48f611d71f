package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/zoo"
)

func newInspectCommand() *cobra.Command {
	var preview previewFlags
	var source dataFlags
	cmd := &cobra.Command{
		Use:   "inspect MODEL|PATH...",
		Short: "Show a model's layers, labels and history, or a data set's classes and faults",
		Example: `  cnn inspect model.zip
  cnn inspect zoo/resnet18 --json
  cnn inspect photos
  cnn inspect photos corrected.csv
  cnn inspect photos --preview seen.png --augment flip,warp,jitter`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source.paths = args
			isModel := namesModel(args[0])
			if isModel && (len(args) > 1 || source.expectsLabels()) {
				return usagef("%s is a model; give it alone, without further paths or flags for data", args[0])
			}
			if err := preview.check(cmd, isModel); err != nil {
				return err
			}
			if !isModel {
				return inspectData(cmd, &source, &preview)
			}
			model, err := openModel(cmd, args[0])
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printModelJSON(cmd, args[0], model)
			}
			return printModel(cmd, model)
		},
	}
	addONNXFlags(cmd)
	source.addColumns(cmd)
	source.addRelabel(cmd)
	preview.add(cmd)
	return cmd
}

// namesModel tells a model from a data set. Both come as zips, so a zip's content decides.
func namesModel(name string) bool {
	info, err := os.Stat(name)
	if err != nil {
		_, notInZoo := zoo.Architecture(name)
		return notInZoo == nil || zoo.Named(name)
	}
	if !info.Mode().IsRegular() {
		return false
	}
	if archive, err := zip.OpenReader(name); err == nil {
		defer func() { _ = archive.Close() }()
		_, err := fs.Stat(archive, "model.json")
		return err == nil
	}
	return slices.Contains([]string{".zip", ".onnx", ".ckpt"}, strings.ToLower(filepath.Ext(name)))
}
