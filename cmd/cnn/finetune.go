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
		Use:   "finetune [--from MODEL] [--data PATH]",
		Short: "Adapt a pretrained model to your classes",
		Long: `Adapt a pretrained model to your classes. It is the way to a good model from a few photos.

With no --from, it picks a backbone from the zoo, fits a head to its features in one pass over
the images, and goes on into the upper layers only if the training images show that this helps.
With --from, the layers below the head usually learn too; --freeze backbone stops after the head.`,
		Example: `  cnn finetune --data photos
  cnn finetune --data photos --time 2m
  cnn finetune --from zoo/resnet18 --data photos
  cnn finetune --from model.zip --data more-photos --out better.zip
  cnn finetune --from zoo/lenet5`,
		Args: cobra.NoArgs,
		RunE: job.onEachRank(func(cmd *cobra.Command) (err error) {
			if err := job.check(cmd); err != nil {
				return err
			}
			if job.from == "" && cmd.Flags().Changed("from") {
				return usagef("--from is empty; name a model, or leave it out")
			}
			if job.from != "" {
				if job.page.source, err = openModel(cmd, job.from); err != nil {
					return err
				}
			}
			return job.run(cmd, func(images *data.Set, options []train.Option) (*nn.Model, error) {
				return train.FineTune(cmd.Context(), job.page.source, images, options...)
			})
		}),
	}
	cmd.Flags().StringVar(&job.from, "from", "", "the `MODEL` to start from: zoo/NAME, timm/NAME, a .zip or an .onnx file (default: chosen from the data)")
	job.addFlags(cmd, "arch", "init", "scale")
	addONNXFlags(cmd)
	return cmd
}
