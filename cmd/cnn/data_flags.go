package main

import (
	"cmp"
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
	f.addPaths(cmd, help)
	f.addColumns(cmd)
	f.addRelabel(cmd)
}

func (f *dataFlags) addPaths(cmd *cobra.Command, help string) {
	cmd.Flags().StringArrayVar(&f.paths, "data", nil, help+"; may be repeated, and then the last label of an image holds")
}

func (f *dataFlags) addColumns(cmd *cobra.Command) {
	flags, columns := cmd.Flags(), &f.config.Columns
	flags.StringVar(&columns.Path, "path-column", "", "the `HEADING` of a table's column of image files")
	flags.StringVar(&columns.Label, "label-column", "", "the `HEADING` of a table's column of labels")
	flags.StringVar(&columns.Split, "split-column", "", "the `HEADING` of a table's column that says train, val or test")
	flags.StringVar(&columns.Group, "group-column", "", "the `HEADING` of a table's column whose groups stay on one side of a split")
}

func (f *dataFlags) addRelabel(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.config.Relabel, "relabel", nil, "apply the corrections in this `FILE.csv`, as from --suspects; may be repeated")
}

// expectsLabels reports whether a flag was given that makes no sense for images without labels.
func (f *dataFlags) expectsLabels() bool {
	return f.config.Columns != data.Columns{} || f.config.Relabel != nil
}

func (f *dataFlags) check() error {
	if slices.Contains(f.paths, "") {
		return usagef("--data is empty; give the path of the images")
	}
	if len(f.paths) == 0 && f.expectsLabels() {
		return usagef("--relabel and the flags that name columns apply to --data; give that too")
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
		return nil, asUsage(err)
	}
	for _, note := range images.Notes() {
		logf(cmd, "%s", printable(note))
	}
	return images, nil
}

// openUnlabelled takes the images of sources that open refused for a reason, or gives that again if there are none.
func (f *dataFlags) openUnlabelled(cmd *cobra.Command, reason error) (*data.Set, error) {
	images, err := data.OpenUnlabelled(cmd.Context(), f.paths...)
	if err != nil {
		return nil, cmp.Or(cmd.Context().Err(), reason)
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
