package main

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/atomicfile"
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

// reportFlag is --report, which eval, train and finetune share.
type reportFlag struct {
	path   string
	source *nn.Model // what was fine-tuned, if that is at hand
}

func (f *reportFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "report", "", "write curves, mistakes with heat maps and doubtful labels to this `FILE.html`")
}

func (f *reportFlag) check(cmd *cobra.Command) error {
	return checkOutput(cmd, "report", []string{".html", ".htm"}, reportFile.Check)
}

// write writes the page if it was asked for, and gives the labels that look wrong.
func (f *reportFlag) write(cmd *cobra.Command, config report.Config) ([]train.Suspect, error) {
	if f.path == "" {
		return nil, nil
	}
	display := newTrainingDisplay(cmd)
	config.Source, config.Hooks, config.ModelName = f.source, display.hooks(), filepath.Base(config.ModelName)
	page, err := report.New(cmd.Context(), config)
	display.bar.clear()
	if err == nil {
		err = reportFile.Write(f.path, page.Write)
	}
	if err != nil {
		return nil, fmt.Errorf("--report: %w", err)
	}
	logf(cmd, "Wrote the report %s. Labels worth checking: %d.", printable(f.path), len(page.Suspects))
	return page.Suspects, nil
}

// writeForRun reports on a model that has just been trained and saved.
func (f *reportFlag) writeForRun(cmd *cobra.Command, j *trainingJob, model *nn.Model, images *data.Set, plan train.Plan) (_ []train.Suspect, err error) {
	heldOut := plan.HeldOut
	config := report.Config{
		Model: model, ModelName: j.out, Images: images, DataName: model.History[len(model.History)-1].Data, ToScore: heldOut, Prepared: plan.TrainedOn,
	}
	if run := model.History[len(model.History)-1]; f.path != "" && f.source == nil && run.From != "" && len(run.Epochs) > 0 {
		if f.source, err = openModel(cmd, run.From); err != nil { // The run chose it.
			return nil, err
		}
	}
	if val := flagText(cmd, "val"); f.path != "" && heldOut.Len() > 0 && val != "rest" && fileExists(val) {
		if config.Elsewhere, err = data.OpenContext(cmd.Context(), val); err != nil {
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
