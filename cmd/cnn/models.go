package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/train/learn"
)

type modelsFlags struct {
	dir, promote, pin       string
	unpin, rollback, images bool
}

func newModelsCommand() *cobra.Command {
	var f modelsFlags
	cmd := &cobra.Command{
		Use:   "models --dir DIR",
		Short: "List a learner's builds, and pin one or roll back",
		Long: `List the builds of cnn learn and the classes that wait for more images, or choose the best by hand.
Servers follow within a second. The first few characters of an id are enough.`,
		Example: `  cnn models --dir pets
  cnn models --dir pets --rollback
  cnn models --dir pets --images
  cnn models --dir pets --pin 3f2a9c1e`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder, err := learn.OpenFolder(cmd.Context(), f.dir)
			if err != nil {
				return err
			}
			defer func() { _ = folder.Close() }()
			if f.images {
				return printStoredImages(cmd, folder)
			}
			if err := f.change(cmd, folder); err != nil {
				return err
			}
			return errors.Join(printBuilds(cmd, folder), printWaiting(cmd, folder))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.dir, "dir", "", "the learner's `DIR`")
	flags.StringVar(&f.promote, "promote", "", "make the build `ID` the best whatever its scores, until another beats it")
	flags.StringVar(&f.pin, "pin", "", "make the build `ID` the best, and promote nothing until --unpin")
	flags.BoolVar(&f.unpin, "unpin", false, "let builds be promoted again")
	flags.BoolVar(&f.rollback, "rollback", false, "pin the build that was best before this one")
	flags.BoolVar(&f.images, "images", false, "list the stored images instead, with the ids or paths under which they came")
	cmd.MarkFlagsMutuallyExclusive("promote", "pin", "unpin", "rollback", "images")
	require(cmd, "dir")
	return cmd
}

func (f *modelsFlags) change(cmd *cobra.Command, folder *learn.Folder) error {
	switch {
	case cmd.Flags().Changed("promote"):
		return folder.Promote(f.promote)
	case cmd.Flags().Changed("pin"):
		return folder.Pin(f.pin)
	case f.unpin:
		return folder.Unpin()
	case f.rollback:
		return folder.Rollback()
	}
	return nil
}

func printBuilds(cmd *cobra.Command, folder *learn.Folder) error {
	builds, err := folder.Builds(cmd.Context())
	if err != nil {
		return err
	}
	if len(builds) == 0 {
		logf(cmd, "There are no builds yet; ask for one with cnn send --command build.")
		return nil
	}
	if wantsJSON(cmd) {
		for _, build := range builds {
			err = errors.Join(err, printJSON(cmd, build))
		}
		return err
	}
	rows := [][]string{{"ID", "DATE", "KIND", "IMAGES", "ACCURACY (95% INTERVAL)", "F1", "STATE", "OUTCOME"}}
	for _, b := range builds {
		accuracy, f1 := "-", "-"
		if b.Accuracy != nil && b.F1 != nil {
			accuracy, f1 = shareOf(*b.Accuracy, b.HeldOutImages), percent(*b.F1)
		}
		rows = append(rows, []string{
			b.ID, b.Date.Local().Format(time.DateTime), string(b.Kind), fmt.Sprint(b.TrainImages), accuracy, f1, stateOf(b), b.Outcome,
		})
	}
	err = printTable(cmd, rows)
	for _, b := range builds {
		if len(b.Unscored) > 0 && b.File != "" {
			logf(cmd, "%.8s has no overall score: there was no image to score %s on.", b.ID, quote.Some(b.Unscored, 10))
		}
	}
	return err
}

func printStoredImages(cmd *cobra.Command, folder *learn.Folder) error {
	images, err := folder.Images(cmd.Context())
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		for _, image := range images {
			err = errors.Join(err, printJSON(cmd, image))
		}
		return err
	}
	rows := [][]string{{"FILE", "LABEL", "IDS"}}
	for _, image := range images {
		rows = append(rows, []string{image.File, image.Label, strings.Join(image.IDs, ", ")})
	}
	return printTable(cmd, rows)
}

func stateOf(build learn.Build) string {
	switch {
	case build.Pinned:
		return "best, pinned"
	case build.Best:
		return "best"
	case build.File == "" && build.Version != "":
		return "pruned"
	}
	return ""
}

func printWaiting(cmd *cobra.Command, folder *learn.Folder) error {
	classes, rules, err := folder.Classes(cmd.Context())
	for _, class := range classes {
		if class.Waiting {
			logf(cmd, "The class %q is waiting: it has %d of %d images to train on, and %d of %d held out. Send about %d more.",
				class.Label, class.Train, rules.MinImages, class.HeldOut, rules.MinHeldOut, rules.ImagesWanted(class))
		}
	}
	return err
}
