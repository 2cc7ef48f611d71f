package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
)

const labelledImagesHelp = "the labelled images: the `PATH` of class folders, an archive, IDX files or a CSV"

// dataFlags are --data, and the flags that say how to read it.
type dataFlags struct {
	paths  []string
	config data.OpenConfig
}

func (f *dataFlags) add(cmd *cobra.Command, help string) {
	cmd.Flags().StringArrayVar(&f.paths, "data", nil, help+"; may be repeated, and then the last label of an image holds")
}

func (f *dataFlags) check() error {
	if slices.Contains(f.paths, "") {
		return usagef("--data is empty; give the path of the images")
	}
	return nil
}

// open merges the sources, and says what that changed.
func (f *dataFlags) open(cmd *cobra.Command) (*data.Set, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	images, err := data.OpenAll(cmd.Context(), f.paths, f.config)
	if err != nil {
		return nil, err
	}
	for _, note := range images.Notes() {
		logf(cmd, "%s", printable(note))
	}
	return images, nil
}

// name is what a report or a model's history calls the data. It leaves out the folders above each source.
func (f *dataFlags) name() string {
	names := make([]string, len(f.paths))
	for i, path := range f.paths {
		whole, _ := filepath.Abs(path) // Gives "." its name.
		names[i] = filepath.Base(whole)
	}
	return strings.Join(names, " + ")
}
