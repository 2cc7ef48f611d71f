package main

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/train"
)

// kafkaScheme marks a value of --unlabelled as a stretch of a topic.
const kafkaScheme = "kafka:"

// unlabelledFlags say where a teacher finds more images.
type unlabelledFlags struct {
	places        []string
	teacherImages int
	records       recordFlags
	opened        []io.Closer // for each place, what was last read from it
}

func (f *unlabelledFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.places, "unlabelled", nil, "more images for the teacher to label: the `PATH` of a folder or an archive, "+
		"or kafka:TOPIC[@FROM[..UNTIL]] with times or ages such as 2h; may be repeated")
	cmd.Flags().IntVar(&f.teacherImages, "teacher-images", 0,
		"have the teacher label at most `N` labelled and N unlabelled images (default: by its cost)")
	f.records.register(cmd)
	cmd.Flags().Lookup("out-schema").Hidden = true
	cmd.Flags().Lookup("schema-registry").Usage = "`URL,...` of a schema registry, to read unlabelled images in Avro and Protobuf"
}

func (f *unlabelledFlags) usesKafka() bool {
	return slices.ContainsFunc(f.places, func(place string) bool { return strings.HasPrefix(place, kafkaScheme) })
}

// options refuses places that are plainly wrong. The others are read when a run asks, topics with the given config.
func (f *unlabelledFlags) options(cmd *cobra.Command, topics stream.SampleConfig) (_ []train.Option, err error) {
	if f.usesKafka() {
		if topics.Records, err = f.records.open(cmd); err != nil {
			return nil, err
		}
	}
	options := []train.Option{train.TeacherImages(f.teacherImages)}
	f.opened = make([]io.Closer, len(f.places))
	for i, place := range f.places {
		if text, isTopic := strings.CutPrefix(place, kafkaScheme); isTopic {
			if _, err := stream.ParseStretch(text, time.Now()); err != nil {
				return nil, usagef("--unlabelled %s: %w", place, err)
			}
		} else if !fileExists(place) {
			return nil, usagef("--unlabelled %q: there is no such file or folder; a topic is written %sTOPIC", place, kafkaScheme)
		}
		options = append(options, train.UnlabelledFrom(func(ctx context.Context, most int, asOf time.Time) (*data.Set, error) {
			config := topics
			config.Images = most
			return f.open(ctx, cmd, i, config, asOf)
		}))
	}
	return options, asUsage(train.Check(options...))
}

// open reads a place anew.
func (f *unlabelledFlags) open(ctx context.Context, cmd *cobra.Command, i int, config stream.SampleConfig, asOf time.Time) (_ *data.Set, err error) {
	if f.opened[i] != nil {
		_ = f.opened[i].Close()
		f.opened[i] = nil
	}
	text, isTopic := strings.CutPrefix(f.places[i], kafkaScheme)
	if !isTopic {
		images, err := data.OpenUnlabelled(ctx, text)
		if err == nil {
			f.opened[i] = images
		}
		return images, err
	}
	if config.Stretch, err = stream.ParseStretch(text, asOf); err != nil {
		return nil, err
	}
	bar := newProgress(cmd, "Reading "+config.Topic)
	config.Progress = func(done, total int) { bar.update(int64(done), int64(total)) }
	sample, err := stream.ReadSample(ctx, config)
	if bar.clear(); err != nil {
		return nil, err
	}
	if f.opened[i] = sample; sample.Images == nil {
		logf(cmd, "%s has no records.", printable(f.places[i]))
	} else if sample.Partial {
		logf(cmd, "Only the first %d images of %s have room in the temporary file.", sample.Images.Len(), printable(f.places[i]))
	}
	return sample.Images, nil
}

func (f *unlabelledFlags) close() {
	for _, opened := range f.opened {
		if opened != nil {
			_ = opened.Close()
		}
	}
}
