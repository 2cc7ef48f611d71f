package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func newTrainCommand() *cobra.Command {
	job := &trainingJob{}
	cmd := &cobra.Command{
		Use:   "train --data PATH",
		Short: "Train a model from scratch",
		Long: `Train a model from scratch.

Whatever the flags leave unsaid is chosen from the data. With only a few hundred photos,
cnn finetune gives a much better model.`,
		Example: `  cnn train --data photos
  cnn train --data photos --time 5m --out birds.zip
  cnn train --data mnist --arch lenet5 --epochs 2
  cnn train --data 101_ObjectCategories --recipe cnn14`,
		Args: cobra.NoArgs,
		RunE: job.onEachRank(func(cmd *cobra.Command) error {
			if err := job.check(cmd); err != nil {
				return err
			}
			return job.run(cmd, func(images *data.Set, options []train.Option) (*nn.Model, error) {
				return train.Fit(cmd.Context(), nil, images, options...)
			})
		}),
	}
	job.addFlags(cmd, "freeze", "keep-statistics")
	require(cmd, "data")
	return cmd
}
