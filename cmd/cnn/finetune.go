package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

func newFinetuneCommand() *cobra.Command {
	job := &trainingJob{}
	cmd := &cobra.Command{
		Use:   "finetune --from MODEL [--data PATH]",
		Short: "Adapt a trained model to other classes",
		Long: `Adapt a trained model to other classes.

A new head is fitted first, then the layers below it are trained at lower rates.
With --freeze backbone it stops after the head, which takes about one pass over the images.`,
		Example: `  cnn finetune --from zoo/resnet18 --data photos
  cnn finetune --from zoo/resnet50 --data photos --freeze backbone
  cnn finetune --from model.zip --data more-photos --out better.zip
  cnn finetune --from zoo/lenet5`,
		Args: cobra.NoArgs,
		RunE: job.onEachRank(func(cmd *cobra.Command) error {
			if err := job.check(cmd); err != nil {
				return err
			}
			source, err := openModel(cmd, job.from)
			if err != nil {
				return err
			}
			job.page.source = source
			return job.run(cmd, func(images *data.Set, options []train.Option) (*nn.Model, error) {
				return train.FineTune(cmd.Context(), source, images, options...)
			})
		}),
	}
	cmd.Flags().StringVar(&job.from, "from", "", "the `MODEL` to start from: zoo/NAME, timm/NAME, a .zip or an .onnx file")
	job.addFlags(cmd, "arch", "init", "scale")
	addONNXFlags(cmd)
	require(cmd, "from")
	return cmd
}
