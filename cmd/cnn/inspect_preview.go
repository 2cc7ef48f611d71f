package main

import (
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/train/report"
)

// previewFlags are inspect's --preview, and those flags of training that change what it shows.
type previewFlags struct {
	path, from, recipe string
	settings           []train.Option
}

func (f *previewFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.path, "preview", "", "draw augmented training images, as the network sees them, to this `FILE.png`")
	flags.StringVar(&f.from, "from", "", "with --preview: show fine-tuning from this `MODEL`")
	flags.StringVar(&f.recipe, "recipe", "", "with --preview: take settings from a `FILE`, or from a built-in recipe")
	settingFlags(cmd, &f.settings, "with --preview: ", "arch", "size", "channels", "fit", "augment")
}

func (f *previewFlags) check(cmd *cobra.Command, isModel bool) (err error) {
	switch {
	case f.path != "" && isModel:
		return usagef("--preview shows a data set; give the path of the images, and the model as --from")
	case f.path == "" && (f.from != "" || f.recipe != "" || len(f.settings) > 0):
		return usagef("the settings of training only shape a preview; add --preview FILE.png")
	}
	if f.settings, err = checkSettings(f.recipe, f.settings); err != nil {
		return err
	}
	return checkOutput(cmd, "preview", []string{".png"}, pictureFile.Check)
}

// checkOutside refuses a preview that is one of the images, or that the next run would take for one.
func (f *previewFlags) checkOutside(images *data.Set) error {
	isClassFolder := map[string]bool{}
	for i := range images.Len() {
		if sameFile(f.path, images.Name(i)) {
			return usagef("--preview %s would replace one of the images; choose another name", f.path)
		}
		if folder := filepath.Dir(images.Name(i)); slices.Contains(images.LabelNames(i), filepath.Base(folder)) {
			isClassFolder[folder] = true
		}
	}
	for folder := range isClassFolder {
		if sameFile(filepath.Dir(f.path), folder) {
			return usagef("--preview %s would become an image of the class %q; put it outside the data", f.path, filepath.Base(folder))
		}
	}
	return nil
}

func (f *previewFlags) write(cmd *cobra.Command, images *data.Set) (err error) {
	if f.path == "" {
		return nil
	}
	if err := f.checkOutside(images); err != nil {
		return err
	}
	var from *nn.Model
	if f.from != "" {
		if from, err = openModel(cmd, f.from); err != nil {
			return err
		}
	}
	sheet, plan, err := report.Preview(cmd.Context(), from, images, f.settings...)
	if err != nil {
		return asUsage(err)
	}
	if err := writePNG(f.path, sheet); err != nil {
		return err
	}
	logf(cmd, "Wrote %s: each row has an image at %v, plain and then with augment %s.", printable(f.path), plan.Model.Input(), plan.Augment)
	return nil
}
