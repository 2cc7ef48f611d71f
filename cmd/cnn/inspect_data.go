package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/nearcopy"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/setting"
)

// inspectData decodes every image of a data set, and prints its classes and faults.
func inspectData(cmd *cobra.Command, source *dataFlags, preview *previewFlags) error {
	set, err := source.open(cmd)
	unlabelled := data.LacksLabels(err) && !source.expectsLabels() && preview.path == ""
	if reason := err; unlabelled {
		if set, err = source.openUnlabelled(cmd, reason); err == nil {
			logf(cmd, "Reading it as unlabelled. %s", printable(setting.WithFlags(reason)))
		}
	}
	if err != nil {
		return err
	}
	defer func() { _ = set.Close() }()
	checked, err := checkImages(cmd, set)
	if unreadable, ok := errors.AsType[*data.UnreadableError](err); ok && wantsJSON(cmd) {
		_ = printJSON(cmd, map[string]any{"skipped": unreadable.Skipped})
	} else if ok {
		printFaults(cmd, data.Report{Skipped: unreadable.Skipped}, nil)
	}
	if err != nil {
		return err
	}
	if err := printDataReport(cmd, strings.Join(source.paths, " + "), checked, unlabelled); err != nil {
		return err
	}
	return preview.write(cmd, set)
}

func printDataReport(cmd *cobra.Command, path string, checked *data.Set, unlabelled bool) error {
	report := checked.Report()
	classes := fmt.Sprintf("in %d class%s", len(report.Classes), when(len(report.Classes) != 1, "es"))
	if unlabelled {
		report.Classes, classes = []data.ClassReport{}, "with no labels"
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, report)
	}

	printf(cmd, "%s: %s %s", printable(path), quote.Count(report.Images, "image"), classes)
	if report.MultiLabel != nil {
		printf(cmd, "It is %s.", printable(report.MultiLabel.String()))
	}
	printf(cmd, "Width %d to %d (median %d), height %d to %d (median %d)",
		report.Width.Min, report.Width.Max, report.Width.Median, report.Height.Min, report.Height.Max, report.Height.Median)
	if unlabelled {
		printFaults(cmd, report, nil)
		return nil
	}
	printf(cmd, "")
	if err := printClasses(cmd, report.Classes, checked.Only(data.Train).Len() < checked.Len()); err != nil {
		return err
	}
	printFaults(cmd, report, checked.Trainable())
	return nil
}

func checkImages(cmd *cobra.Command, set *data.Set) (*data.Set, error) {
	bar := newProgress(cmd, "Checking images")
	defer bar.clear()
	// Nothing is cached, so a decoder may skip all detail that fingerprints do not need.
	const side = nearcopy.LeastSide
	return set.Prepare(cmd.Context(), data.Preprocess{Height: side, Width: side, Channels: 1, Range16: set.Range16()}, data.PrepareConfig{
		CacheBytes: -1,
		Progress:   func(done, total int) { bar.update(int64(done), int64(total)) },
	})
}

func printClasses(cmd *cobra.Command, classes []data.ClassReport, hasSplits bool) error {
	rows := [][]string{{"CLASS", "IMAGES", "TRAIN", "VAL", "TEST"}}
	for _, class := range classes {
		rows = append(rows, []string{
			class.Name, strconv.Itoa(class.Images), strconv.Itoa(class.Train), strconv.Itoa(class.Validation), strconv.Itoa(class.Test),
		})
	}
	if !hasSplits {
		for i := range rows {
			rows[i] = rows[i][:2]
		}
	}
	return printTable(cmd, rows)
}

// mostListed bounds each list of faults that is printed as text.
const mostListed = 20

func printFaults(cmd *cobra.Command, report data.Report, untrainable error) {
	var skipped []string
	for _, file := range report.Skipped {
		skipped = append(skipped, file.File+": "+file.Reason)
	}
	notes := report.ClassWarnings()
	if untrainable != nil {
		notes = append(notes, untrainable.Error())
	}
	sound := true
	for _, section := range []struct {
		title string
		lines []string
	}{
		{"Skipped", skipped},
		{"Label conflicts: the same picture in different classes", describeGroups(report.Conflicts)},
		{"Duplicates across splits", describeGroups(report.Leaks)},
		{"Duplicates", describeGroups(report.Duplicates)},
		{"Nearly identical pictures", describeGroups(report.LookAlikes)},
		{"Classes", notes},
	} {
		if len(section.lines) == 0 {
			continue
		}
		sound = false
		printf(cmd, "\n%s (%d)", section.title, len(section.lines))
		for _, line := range section.lines[:min(len(section.lines), mostListed)] {
			printf(cmd, "  %s", printable(line))
		}
		if more := len(section.lines) - mostListed; more > 0 {
			printf(cmd, "  and %d more; --json lists all", more)
		}
	}
	if sound {
		printf(cmd, "\nNo unreadable files, duplicates or label conflicts.")
	}
}

func describeGroups(groups [][]string) (lines []string) {
	for _, files := range groups {
		line := files[0] + "  " + files[1]
		if len(files) == 3 {
			line += "  " + files[2]
		} else if len(files) > 3 {
			line += "  and " + strconv.Itoa(len(files)-2) + " more"
		}
		lines = append(lines, line)
	}
	return lines
}
