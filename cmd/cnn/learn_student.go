package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/train/learn"
)

// studentFlags are those of learn that concern the kind student.
type studentFlags struct {
	to, size   string
	unlabelled unlabelledFlags
}

func (f *studentFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.to, "to", "", "the `MODEL` that the student starts from (default "+train.DefaultStudent+")")
	cmd.Flags().StringVar(&f.size, "student-size", "", "the size of the student's input, as `HxW`")
	f.unlabelled.add(cmd)
}

// configure gives the learner the student's options, and none if no flag asks for a student.
func (f *studentFlags) configure(cmd *cobra.Command, config *learn.Config, cluster stream.Cluster) error {
	var options []train.Option
	if len(f.unlabelled.places) > 0 || f.unlabelled.teacherImages != 0 {
		var err error
		if options, err = f.unlabelled.options(cmd, stream.SampleConfig{Cluster: cluster, Dir: config.Dir}); err != nil {
			return err
		}
	}
	if f.size != "" {
		height, width, err := train.ParseSize(f.size)
		if err != nil {
			return usagef("--student-size %q: %w", f.size, err)
		}
		options = append(options, train.Size(height, width))
	}
	if f.to != "" {
		student, err := openModel(cmd, f.to)
		if err != nil {
			return err
		}
		options = append(options, train.Student(student))
	}
	config.StudentOptions = options
	return nil
}
