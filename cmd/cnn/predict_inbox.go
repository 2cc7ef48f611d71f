package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/inbox"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/sheet"
	"github.com/cnn/cnn/nn"
)

// inboxFlags are predict's --csv and --sort, with what they write to.
type inboxFlags struct {
	sheetPath, folder string
	copies            bool

	sheet  *inbox.Sheet
	sorter *inbox.Sorter
}

func (f *inboxFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.sheetPath, "csv", "", "write a row for each image to this `FILE.csv`, which --data takes once you have corrected it")
	cmd.Flags().StringVar(&f.folder, "sort", "", "link each image into a folder for its class, or "+inbox.UnsureFolder+", under this `DIR`")
	cmd.Flags().BoolVar(&f.copies, "copy", false, "have --sort make copies in place of hard links")
}

func (f *inboxFlags) check(cmd *cobra.Command, inputs []string) error {
	switch {
	case f.folder == "" && cmd.Flags().Changed("sort"):
		return usagef("--sort is empty; give a folder for the classes' folders")
	case f.folder == "" && f.copies:
		return usagef("--copy says how to sort, so it needs --sort")
	case slices.ContainsFunc(inputs, func(input string) bool { return sameFile(input, f.sheetPath) }):
		return usagef("--csv %s would replace an input; choose another name", f.sheetPath)
	}
	return checkSheet(cmd)
}

// checkSheet covers --csv.
func checkSheet(cmd *cobra.Command) error {
	return checkOutput(cmd, "csv", []string{".csv"}, sheet.Check)
}

func (f *inboxFlags) open(model *nn.Model) (err error) {
	if f.sheetPath != "" {
		if f.sheet, err = inbox.NewSheet(f.sheetPath, model); err != nil {
			return fmt.Errorf("--csv: %w", err)
		}
	}
	if f.folder != "" {
		if f.sorter, err = inbox.NewSorter(f.folder, model); err != nil {
			return fmt.Errorf("--sort: %w", err)
		}
		f.sorter.Copy = f.copies
	}
	return nil
}

// take passes on the result for image i.
func (f *inboxFlags) take(images *data.Listing, i int, result infer.Result) error {
	if f.sheet != nil {
		f.sheet.Add(images.Name(i), result)
	}
	if f.sorter != nil && result.Err == nil {
		if err := f.sorter.Add(images, i, result.Prediction); err != nil {
			return fmt.Errorf("--sort: %s: %w", images.Name(i), err)
		}
	}
	return nil
}

// finish writes the sheet, and says what was done.
func (f *inboxFlags) finish(cmd *cobra.Command) error {
	if s := f.sorter; s != nil {
		logf(cmd, "Sorted %s into %s%s.%s", quote.Count(s.Sorted, "image"), printable(f.folder), when(s.Unsure > 0, ", %d of them into %s", s.Unsure, inbox.UnsureFolder),
			when(s.Present > 0, " Already in one of its folders, and left there: %d.", s.Present))
	}
	if f.sheet == nil {
		return nil
	}
	if err := f.sheet.Write(); err != nil {
		return fmt.Errorf("--csv: %w", err)
	}
	if f.sheet.NotFiles > 0 {
		logf(cmd, "Wrote %s. It cannot serve as --data for images in an archive or a table (%d here); --sort makes files of those.",
			printable(f.sheetPath), f.sheet.NotFiles)
	} else {
		logf(cmd, "Wrote %s. Correct its labels, and training takes it as --data %s", printable(f.sheetPath), shellWord(f.sheetPath))
	}
	return nil
}
