package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/atomicfile"
	"github.com/cnn/cnn/internal/sheet"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/train/report"
)

// startOfReport matches what sets the head of a report apart from that of any other page.
var startOfReport = regexp.MustCompile(`img-src data:; style-src 'unsafe-inline'">\s*<title>[^<]*: report</title>\s*<style>`)

var reportFile = atomicfile.Kind{
	Name:      "a report",
	Recognise: func(content *io.SectionReader) bool { return startOfReport.Match(atomicfile.Head(content, 4096)) },
}

// reportFlag is --report and --suspects, which eval, train and finetune share.
type reportFlag struct {
	path, sheet string
	source      *nn.Model // what was fine-tuned, if that is at hand
}

func (f *reportFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "report", "", "write curves, mistakes with heat maps and doubtful labels to this `FILE.html`")
	cmd.Flags().StringVar(&f.sheet, "suspects", "", "write the labels that look wrong to this `FILE.csv`, to correct there and apply with --relabel")
}

func (f *reportFlag) wanted() bool { return f.path != "" || f.sheet != "" }

func (f *reportFlag) check(cmd *cobra.Command) error {
	return cmp.Or(checkOutput(cmd, "report", []string{".html", ".htm"}, reportFile.Check), checkOutput(cmd, "suspects", []string{".csv"}, sheet.Check))
}

// checkData refuses, before any long work, a sheet that these images cannot give.
func (f *reportFlag) checkData(images *data.Set) error {
	if f.sheet == "" {
		return nil
	}
	return images.CheckOneClass("--suspects")
}

// write writes the page and the sheet if they were asked for, and gives the labels that look wrong.
func (f *reportFlag) write(cmd *cobra.Command, config report.Config) (suspects []train.Suspect, err error) {
	if !f.wanted() {
		return nil, nil
	}
	display := newTrainingDisplay(cmd)
	config.Source, config.Hooks, config.ModelName = f.source, display.hooks(), filepath.Base(config.ModelName)
	if f.path == "" {
		suspects, err = report.Suspects(cmd.Context(), config)
		if display.bar.clear(); err != nil {
			return nil, fmt.Errorf("--suspects: %w", err)
		}
		return suspects, f.writeSheet(cmd, suspects)
	}
	page, err := report.New(cmd.Context(), config)
	display.bar.clear()
	if err == nil {
		err = reportFile.Write(f.path, page.Write)
	}
	if err != nil {
		return nil, fmt.Errorf("--report: %w", err)
	}
	if config.Images.MultiLabel() {
		logf(cmd, "Wrote the report %s.", printable(f.path))
		return nil, nil
	}
	logf(cmd, "Wrote the report %s. Labels worth checking: %d.%s", printable(f.path), len(page.Suspects),
		when(f.sheet == "" && len(page.Suspects) > 0, " --suspects FILE.csv gives them as a sheet to correct."))
	return page.Suspects, f.writeSheet(cmd, page.Suspects)
}

func (f *reportFlag) writeSheet(cmd *cobra.Command, suspects []train.Suspect) error {
	if f.sheet == "" {
		return nil
	}
	if err := train.WriteSuspects(f.sheet, suspects); err != nil {
		return fmt.Errorf("--suspects: %w", err)
	}
	logf(cmd, "Wrote %s. Labels that look wrong: %d.%s", printable(f.sheet), len(suspects),
		when(len(suspects) > 0, ` Correct its column "label", then train with --relabel %s`, shellWord(f.sheet)))
	return nil
}

// writeForRun reports on a model that has just been trained and saved.
func (f *reportFlag) writeForRun(cmd *cobra.Command, j *trainingJob, model *nn.Model, images *data.Set, plan train.Plan) (_ []train.Suspect, err error) {
	heldOut := plan.HeldOut
	config := report.Config{
		Model: model, ModelName: j.out, Images: images, DataName: model.History[len(model.History)-1].Data, ToScore: heldOut, Prepared: plan.TrainedOn,
	}
	if run := model.History[len(model.History)-1]; f.wanted() && f.source == nil && run.From != "" && len(run.Epochs) > 0 {
		if f.source, err = openModel(cmd, run.From); err != nil { // The run chose it.
			return nil, err
		}
	}
	if val := flagText(cmd, "val"); f.wanted() && heldOut.Len() > 0 && val != "rest" && fileExists(val) {
		if config.Elsewhere, err = images.OpenAlike(cmd.Context(), val); err != nil {
			return nil, err
		}
		defer func() { _ = config.Elsewhere.Close() }()
		config.ToScore = sameFiles(config.Elsewhere, heldOut) // The run has closed its own reading of them.
	}
	return f.write(cmd, config)
}

// sameFiles keeps the images that have a namesake in other.
func sameFiles(images, other *data.Set) *data.Set {
	wanted := map[string]bool{}
	for i := range other.Len() {
		wanted[other.Name(i)] = true
	}
	var indices []int
	for i := range images.Len() {
		if wanted[images.Name(i)] {
			indices = append(indices, i)
		}
	}
	return images.Subset(indices)
}
