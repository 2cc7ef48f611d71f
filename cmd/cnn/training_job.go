package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/internal/atomicfile"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// trainingJob is what train, finetune and distill share: their flags, and all around the run itself.
type trainingJob struct {
	data              dataFlags
	from, recipe, out string
	resume            bool
	settings          []train.Option
	page              reportFlag
	began             time.Time
	ranks             *train.Ranks
}

// addFlags adds a flag for each of package train's settings. The hidden ones are left out of the help.
func (j *trainingJob) addFlags(cmd *cobra.Command, hidden ...string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	j.data.add(cmd, labelledImagesHelp)
	flags.StringVar(&j.out, "out", "", "write the model to this `FILE.zip` (default: the first free of model.zip, model-2.zip...)")
	flags.StringVar(&j.recipe, "recipe", "", "take settings from a `FILE`, or from the built-in cnn14; flags override it")
	flags.BoolVar(&j.resume, "resume", false, "go on from the checkpoint OUT.ckpt")
	j.page.add(cmd)
	settingFlags(cmd, &j.settings, "")
	for _, name := range hidden {
		flags.Lookup(name).Hidden = true
	}
}

// check refuses wrong settings and files that may not be written, before any long work.
func (j *trainingJob) check(cmd *cobra.Command) (err error) {
	j.began = time.Now()
	if j.settings, err = checkSettings(j.recipe, j.settings); err != nil {
		return err
	}
	if err := j.data.check(); err != nil {
		return err
	}
	if j.ranks.Rank() > 0 { // It writes nothing, and the folder of --out need not exist on its host.
		return nil
	}
	if j.out == "" {
		j.out = defaultModelName(j.resume)
	}
	if err := j.checkFiles(cmd); err != nil {
		return err
	}
	if !j.resume && fileExists(checkpointOf(j.out)) {
		logf(cmd, "%s is from an unfinished run and will be replaced; to go on from it, stop now and add --resume.", printable(checkpointOf(j.out)))
	}
	return nil
}

// checkFiles covers all that a run writes: the model, its checkpoint and the report.
func (j *trainingJob) checkFiles(cmd *cobra.Command) error {
	if err := checkModelOut(cmd, j.out); err != nil {
		return err
	}
	if err := checkWrite(cmd, "the checkpoint", checkpointOf(j.out), nn.CheckSave); err != nil {
		return fmt.Errorf("%w (it is named after --out)", err)
	}
	if sameName(j.out, j.page.path) || sameName(j.out, j.page.sheet) {
		return usagef("--report or --suspects would replace %s; choose another name", j.out)
	}
	return j.page.check(cmd)
}

// run opens the data, has learn make a model of it, and saves and reports that.
func (j *trainingJob) run(cmd *cobra.Command, learn func(*data.Set, []train.Option) (*nn.Model, error)) error {
	images, name, err := j.openData(cmd)
	if err != nil {
		return err
	}
	defer func() { _ = images.Close() }()
	if err := j.page.checkData(images); err != nil {
		return err
	}
	display := newTrainingDisplay(cmd)
	options := append(j.settings, train.Checkpoint(checkpointOf(j.out)), train.Observe(display.hooks()), train.Across(j.ranks),
		train.Provenance(name, j.from))
	if j.resume {
		options = append(options, train.Resume())
	}
	model, err := learn(images, options)
	display.bar.clear()
	if _, ok := errors.AsType[*train.Interrupted](err); ok {
		return fmt.Errorf("%w, which also works as a model.\nTo go on, run the same command with --resume --out %s", err, shellWord(j.out))
	}
	if err != nil || j.ranks.Rank() > 0 {
		return asUsage(err)
	}
	if err := j.save(cmd, model); err != nil {
		return err
	}
	suspects, err := j.page.writeForRun(cmd, j, model, images, display.plan)
	return cmp.Or(j.report(cmd, model, display, suspects), err) // A page that fails must not hide where the model is.
}

// save writes the model, and only then removes the checkpoint.
func (j *trainingJob) save(cmd *cobra.Command, model *nn.Model) error {
	checkpoint := checkpointOf(j.out)
	if !cmd.Flags().Changed("out") && fileExists(j.out) { // Another run has taken the name meanwhile.
		j.out = freeModelName()
	}
	err := model.Save(j.out)
	if errors.Is(err, atomicfile.ErrForeign) { // It came during the run. Neither it nor the training may be lost.
		if spare := freeModelName(); model.Save(spare) == nil {
			return fmt.Errorf("%w\nThe model was saved as %s instead", err, spare)
		}
	}
	if err != nil && fileExists(checkpoint) {
		return fmt.Errorf("%w\nOnce that is mended, add --resume to go on from %s", err, checkpoint)
	}
	if err == nil && fileExists(checkpoint) {
		if err := removeCheckpoint(checkpoint); err != nil {
			logf(cmd, "The checkpoint is no longer needed, but stays: %s", printable(err.Error()))
		}
	}
	return err
}

// removeCheckpoint looks first, since the name may have been given to something else during the run.
func removeCheckpoint(path string) error {
	if err := nn.CheckSave(path); err != nil {
		return err
	}
	return os.Remove(path)
}

func (j *trainingJob) openData(cmd *cobra.Command) (images *data.Set, name string, err error) {
	if len(j.data.paths) == 0 {
		logf(cmd, "No --data was given, so this uses the built-in Fashion-MNIST sample.")
		images, err = sample.Fashion()
		return images, "the Fashion-MNIST sample", err
	}
	images, err = j.data.open(cmd)
	return images, j.data.name(), err
}
