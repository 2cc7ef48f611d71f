package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/video"
	"github.com/cnn/cnn/train/learn"
)

type sendFlags struct {
	kafka          kafkaFlags
	registry       registryFlags
	config         stream.SendConfig
	model          string
	label, command string
	headers        []string
	fps            float64
	top            int
}

func newSendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send PATH... | --command build",
		Short: "Put files, folders or video frames on the topic",
		Long: `Put image files, every image in a folder, an archive, IDX files or a CSV, or a video's frames
on the topic that cnn serve reads.

A video is a file, an rtsp:// address or camera:N, and needs the build with OpenCV. An image that
cannot be sent or classified is reported and the rest go on; the exit status is then 1.

With --label the images go to cnn learn instead, to be learnt from, and so does a --command.`,
		Example: `  cnn send --wait photos/
  cnn send --wait --model all --json cat.jpg
  cnn send --label cat cats/
  cnn send --command build
  cnn send --fps 2 --header camera=door rtsp://camera.local/stream`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.config.Wait, "wait", false, "wait for the predictions and print them")
	flags.DurationVar(&f.config.Timeout, "timeout", stream.DefaultTimeout, "give up after this long with no progress")
	flags.StringVar(&f.model, "model", "", "`name` of the server's model to ask, or all (default: its first)")
	flags.StringArrayVar(&f.headers, "header", nil, "`NAME=VALUE` of a header for every image, which its answer repeats")
	flags.Float64Var(&f.fps, "fps", 1, "frames to take from each second of a video; 0 for all")
	flags.IntVar(&f.top, "top", 0, "how many of the classes in an answer to print (default: all with --json, else one)")
	flags.StringVar(&f.label, "label", "", "teach cnn learn that the images are of the class `NAME`")
	flags.StringVar(&f.command, "command", "", "give cnn learn a `COMMAND`: build, or build_KIND")
	topicFlags(cmd, &f.config.Topics)
	flags.Lookup("topic").Usage += "; " + stream.EventsTopic + " with --label or --command"
	cmd.MarkFlagsMutuallyExclusive("label", "command", "wait")
	cmd.MarkFlagsMutuallyExclusive("label", "command", "model")
	f.registry.register(cmd, "to read predictions in Avro and Protobuf")
	f.kafka.register(cmd)
	return cmd
}

// checkEvent refuses what the learner would, and turns to its topic.
func (f *sendFlags) checkEvent(cmd *cobra.Command) (err error) {
	switch flags := cmd.Flags(); {
	case flags.Changed("label"):
		_, err = learn.CleanLabel(f.label)
	case flags.Changed("command"):
		_, err = learn.ParseCommand(f.command, learn.Kinds())
	default:
		return nil
	}
	if !cmd.Flags().Changed("topic") {
		f.config.Topics.Images = stream.EventsTopic
	}
	return err
}

func (f *sendFlags) check(cmd *cobra.Command, args []string) (err error) {
	switch err := f.checkEvent(cmd); {
	case err != nil:
		return usageError{err}
	case f.command != "" && len(args) > 0:
		return usagef("--command takes no files; send them first, with --label")
	case f.command == "" && len(args) == 0:
		return usagef("name at least one image file, folder or video")
	case !(f.fps >= 0) || f.top < 0 || f.config.Timeout <= 0:
		return usagef("--fps and --top cannot be negative, and --timeout must be above 0")
	}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, "=")
		if !found {
			return usagef("--header %q is not NAME=VALUE", header)
		}
		f.config.Headers = append(f.config.Headers, kgo.RecordHeader{Key: name, Value: []byte(value)})
	}
	if f.config.Registry, err = f.registry.client(cmd); err != nil {
		return err
	}
	f.config.Cluster, err = f.kafka.cluster()
	return err
}

func (f *sendFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return err
	}
	var sources []source
	for _, arg := range args {
		if video.IsSource(arg) {
			if err := video.CheckBuild(); err != nil {
				return err
			}
			sources = append(sources, source{video: arg})
			continue
		}
		if _, err := os.Stat(arg); err != nil { // Now, since a second try would send the other images again.
			return err
		}
		images, err := data.List(cmd.Context(), arg)
		if err != nil {
			return err
		}
		defer func() { _ = images.Close() }()
		if images.Len() > 0 {
			sources = append(sources, source{images: images})
		}
	}
	if len(sources) == 0 && f.command == "" {
		return fmt.Errorf("there are no images in %s", strings.Join(args, ", "))
	}

	failed := 0
	sent, err := stream.Send(cmd.Context(), f.config, f.requests(cmd.Context(), sources), func(answer serving.Answer) error {
		if answer.Error != "" {
			failed++
		}
		return f.print(cmd, answer)
	})
	if cmd.Context().Err() != nil && slices.ContainsFunc(args, video.IsSource) {
		err = nil // Ctrl-C is how a camera ends.
	}
	switch {
	case err != nil:
		return f.kafka.explain(err)
	case f.config.Wait:
	case wantsJSON(cmd):
		err = printJSON(cmd, map[string]int{"sent": sent})
	case f.command != "":
		printf(cmd, "Commands sent: %d", sent)
	default:
		printf(cmd, "Images sent: %d", sent)
	}
	if failed > 0 {
		return fmt.Errorf("%d of the images could not be sent or classified", failed)
	}
	return err
}

// source is what one argument names.
type source struct {
	images *data.Listing // nil for a video
	video  string
}

// requests reads the sources one at a time, as the broker takes them.
func (f *sendFlags) requests(ctx context.Context, sources []source) iter.Seq[serving.Request] {
	return func(yield func(serving.Request) bool) {
		if f.command != "" {
			yield(serving.Request{ID: f.command, Image: stream.Event{Command: f.command}.JSON()})
			return
		}
		for _, source := range sources {
			if images := source.images; images != nil {
				for i := range images.Len() {
					file, err := images.Read(i)
					if !yield(f.request(images.Name(i), file, err)) {
						return
					}
				}
				continue
			}
			for frame, err := range video.Frames(ctx, source.video, f.fps) {
				if !yield(f.request(frame.Name, frame.JPEG, err)) {
					return
				}
			}
		}
	}
}

func (f *sendFlags) request(id string, image []byte, err error) serving.Request {
	if f.label != "" && len(image) > 0 {
		image = stream.Event{Labelled: stream.Labelled{Label: f.label, Image: image}}.JSON()
	}
	return serving.Request{ID: id, Model: f.model, Image: image, Err: err}
}

// print shows an answer as cnn predict would, and with --json adds what else the topic says.
func (f *sendFlags) print(cmd *cobra.Command, answer serving.Answer) error {
	if f.top > 0 || !wantsJSON(cmd) {
		answer.Top = answer.Top[:min(max(f.top, 1), len(answer.Top))]
	}
	if wantsJSON(cmd) {
		return printJSON(cmd, answer)
	}
	if answer.Error != "" {
		return printResult(cmd, answer.ID, infer.Result{Err: errors.New(strings.TrimPrefix(answer.Error, answer.ID+": "))}, "")
	}
	if answer.Answers > 0 {
		answer.ID += " (" + answer.Model + ")"
	}
	prediction := infer.Prediction{Top: answer.Top, Abstained: answer.Abstained, Unfamiliar: answer.Unfamiliar != nil && *answer.Unfamiliar}
	prediction.Labels, prediction.Confidences = answer.Labels, answer.Confidences
	return printResult(cmd, answer.ID, infer.Result{Prediction: prediction}, "")
}
