package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

type distillFlags struct {
	job        trainingJob // its from is the student
	teacher    string
	unlabelled unlabelledFlags
	kafka      kafkaFlags
}

func newDistillCommand() *cobra.Command {
	var f distillFlags
	cmd := &cobra.Command{
		Use:   "distill --from MODEL --data PATH [--unlabelled PATH]",
		Short: "Teach a small, fast model from an accurate one",
		Long: `Make a small, fast model that learns from an accurate one, its teacher.

The student learns the teacher's outputs on the labelled images, and on those unlabelled ones
of which it is least sure. Copies of held-out images are left out. The last lines compare the two.`,
		Example: `  cnn distill --from model.zip --data photos --unlabelled inbox --out fast.zip
  cnn distill --from model.zip --data photos --unlabelled kafka:infer@24h --time 5m
  cnn distill --from model.zip --data photos --to zoo/resnet18 --size 160x160`,
		Args: cobra.NoArgs,
		RunE: f.job.onEachRank(func(cmd *cobra.Command) error { return f.kafka.explain(f.run(cmd)) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.teacher, "from", "", "the teacher `MODEL`: a .zip, an .onnx file, zoo/NAME or timm/NAME")
	flags.StringVar(&f.job.from, "to", "", "the `MODEL` that the student starts from (default "+train.DefaultStudent+"; --arch names one with random weights)")
	f.unlabelled.add(cmd)
	f.job.addFlags(cmd)
	addONNXFlags(cmd)
	f.kafka.register(cmd)
	for _, name := range []string{"partitions", "replication-factor", "retention", "no-create-topics"} { // It creates no topic.
		flags.Lookup(name).Hidden = true
	}
	require(cmd, "from", "data")
	return cmd
}

func (f *distillFlags) run(cmd *cobra.Command) (err error) {
	job := &f.job
	if err := job.check(cmd); err != nil {
		return err
	}
	if f.teacher == "" || job.from == "" && cmd.Flags().Changed("to") {
		return usagef("--from and --to cannot be empty; name a model")
	}
	var topics stream.SampleConfig
	if f.unlabelled.usesKafka() {
		if topics.Cluster, err = f.kafka.cluster(); err != nil {
			return err
		}
	}
	own, err := f.unlabelled.options(cmd, topics)
	if err != nil {
		return err
	}
	defer f.unlabelled.close()
	teacher, err := openClassifier(cmd, f.teacher)
	if err != nil {
		return err
	}
	if job.from != "" {
		if job.page.source, err = openModel(cmd, job.from); err != nil {
			return err
		}
		own = append(own, train.Student(job.page.source))
	}
	return job.run(cmd, func(images *data.Set, options []train.Option) (*nn.Model, error) {
		return train.Distill(cmd.Context(), teacher, images, append(own, options...)...)
	})
}

// distillationResult is what distill adds to a run's last line of JSON.
type distillationResult struct {
	TeacherAccuracy             *float64 `json:"teacher_accuracy"` // null if nothing was held out
	TeacherMeanAveragePrecision *float64 `json:"teacher_mean_average_precision,omitempty"`
	Agreement                   *float64 `json:"agreement"`
	ComparedImages              int      `json:"compared_images"`
	UnlabelledImages            int      `json:"unlabelled_images"`
	ImagesPerSecond             float64  `json:"images_per_second"`
	TeacherImagesPerSecond      float64  `json:"teacher_images_per_second"`
}

func newDistillationResult(d *train.Distillation) *distillationResult {
	if d == nil {
		return nil
	}
	result := &distillationResult{UnlabelledImages: d.Unlabelled, ImagesPerSecond: d.ImagesPerSecond, TeacherImagesPerSecond: d.TeacherImagesPerSecond}
	if teacher := d.Teacher; teacher != nil {
		result.TeacherAccuracy, result.Agreement, result.ComparedImages = &teacher.Accuracy, &d.Agreement, teacher.Images
		if teacher.MultiLabel {
			result.TeacherMeanAveragePrecision = &teacher.MeanAveragePrecision
		}
	}
	return result
}

// printDistillation follows the student's own scores, which may be nil.
func printDistillation(cmd *cobra.Command, d *train.Distillation, student *train.Evaluation) {
	if d == nil {
		return
	}
	if teacher := d.Teacher; teacher != nil {
		score := "accuracy is " + percent(teacher.Accuracy)
		if teacher.MultiLabel {
			score = "mean average precision is " + percent(teacher.MeanAveragePrecision)
		}
		printf(cmd, "The teacher's %s%s, and the two agree on %s of the images.",
			score, when(teacher.Images < student.Images, " on %d of them", teacher.Images), percent(d.Agreement))
	}
	printf(cmd, "The student classifies %.0f images a second and the teacher %.0f: %.1f times as many.",
		d.ImagesPerSecond, d.TeacherImagesPerSecond, d.ImagesPerSecond/d.TeacherImagesPerSecond)
	if d.ImagesPerSecond < d.TeacherImagesPerSecond {
		logf(cmd, "The teacher is the faster; --to, --arch or --size can make the student smaller.")
	}
}
