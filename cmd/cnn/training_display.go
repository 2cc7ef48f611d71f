package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// trainingDisplay shows a run, or an evaluation, as it goes.
type trainingDisplay struct {
	cmd                 *cobra.Command
	bar                 *progress
	task                string // what the bar shows
	plan                train.Plan
	scores              *train.Evaluation // once a run has ended, unless nothing was held out
	recall              []train.RecallCost
	distillation        *train.Distillation // once a run with a teacher has ended
	lastDraw, lastEpoch time.Time
}

func newTrainingDisplay(cmd *cobra.Command) *trainingDisplay {
	// The loop knows the time left better than the bar, which is cleared between epochs.
	bar := newProgress(cmd, "", progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	return &trainingDisplay{cmd: cmd, bar: bar, lastEpoch: time.Now()}
}

func (d *trainingDisplay) hooks() train.Hooks {
	return train.Hooks{
		Note: d.say, Working: d.working, Start: d.start, Step: d.step, Epoch: d.epoch, Scored: d.scored,
		Recall:    func(costs []train.RecallCost) { d.recall = costs },
		Distilled: func(result train.Distillation) { d.distillation = &result },
	}
}

func (d *trainingDisplay) scored(scores *train.Evaluation) { d.scores = scores }

func (d *trainingDisplay) say(text string) {
	d.bar.clear()
	logf(d.cmd, "%s", printable(text))
}

// due reports whether the bar should be drawn now, for the given task.
func (d *trainingDisplay) due(task string) bool {
	if task != d.task && onTerminal(d.cmd) {
		d.bar.clear()
	}
	if d.task = task; time.Since(d.lastDraw) < barRedraw {
		return false
	}
	d.lastDraw = time.Now()
	return true
}

func (d *trainingDisplay) working(task string, done, total int) {
	if d.due(task) {
		d.bar.describe(task)
		d.bar.update(int64(done), int64(total))
	}
}

func (d *trainingDisplay) start(plan train.Plan) {
	d.plan = plan
	model := plan.Model
	unlabelled := when(plan.UnlabelledImages > 0, " and %d unlabelled", plan.UnlabelledImages)
	d.say(fmt.Sprintf("%d classes: %d images%s to train on, %d held out.", len(model.Labels), plan.TrainImages, unlabelled, plan.ValImages))
	d.say(fmt.Sprintf("Network: %s, %d parameters, on %v images.", cmp.Or(model.Architecture, "unnamed"), model.Parameters(), model.Input()))
	text := "Plan: " + describePlan(plan) + "."
	if plan.Expected > 0 {
		text += " Expect " + quote.About(plan.Expected) + "."
	}
	if plan.Freeze == "auto" {
		text += " The upper layers follow if the head leaves much to gain."
	}
	d.say(text)
}

func describePlan(plan train.Plan) string {
	if plan.HeadOnly || plan.Freeze == "auto" {
		return "run the backbone once, and fit the head to its features"
	}
	parts := []string{
		fmt.Sprint("epochs ", plan.Epochs), fmt.Sprint("batch ", plan.Batch),
		fmt.Sprintf("%s at rate %g", plan.Optimizer, plan.LearningRate), "augment " + plan.Augment, plan.Precision,
	}
	if plan.Epochs == 0 {
		parts[0] = "as many epochs as fit the time"
	}
	if plan.Freeze != nn.None {
		parts = append(parts, "frozen through "+plan.Freeze)
	}
	return strings.Join(parts, "; ")
}

func (d *trainingDisplay) title(p train.Progress) string {
	epoch := fmt.Sprint("Epoch ", p.Epoch)
	if d.plan.Epochs > 0 {
		epoch += fmt.Sprint("/", d.plan.Epochs)
	}
	return fmt.Sprintf("%s  loss %.3f  %.0f images/s", epoch, p.Loss, p.ImagesPerSecond)
}

func (d *trainingDisplay) step(p train.Progress) {
	const parts = 10_000
	if d.due("Training") {
		d.bar.describe(fmt.Sprintf("%s  %s left", d.title(p), p.Left.Round(time.Second)))
		d.bar.update(int64(p.Done*parts), parts)
	}
}

// epoch prints a line for each epoch, but for those that pass in a blink and have no score.
func (d *trainingDisplay) epoch(p train.Progress, record nn.Epoch) {
	if wantsJSON(d.cmd) {
		d.bar.clear()
		_ = printJSON(d.cmd, struct { // If the output is closed, the last line reports it.
			Number int `json:"epoch"`
			nn.Epoch
			ImagesPerSecond float64 `json:"images_per_second"`
		}{p.Epoch, record, p.ImagesPerSecond})
	}
	line := d.title(p)
	if record.ValMeanAveragePrecision != 0 {
		line += "  held-out mean average precision " + percent(record.ValMeanAveragePrecision)
	} else if record.ValLoss != 0 || record.ValAccuracy != 0 {
		line += "  held-out accuracy " + percent(record.ValAccuracy)
	} else if time.Since(d.lastEpoch) < 2*time.Second {
		return
	}
	d.lastEpoch = time.Now()
	d.say(line)
}
