package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/dataset"
)

func newEmbedCommand() *cobra.Command {
	var modelName, precision, like string
	var top int
	cmd := &cobra.Command{
		Use:   "embed --model MODEL PATH...",
		Short: "Give each image's features, or find the nearest images",
		Long: `Print each image's features: the values that the model's head takes, or the outputs
of a backbone that has no head. With --like, list the images whose features are nearest
to one image's, by cosine similarity.

An image that cannot be read is reported and the rest go on; the exit status is then 1.`,
		Example: `  cnn embed --model model.zip photos --json > features.jsonl
  cnn embed --model model.zip --like scratch.jpg --top 20 archive`,
		RunE: func(cmd *cobra.Command, args []string) error {
			searches := cmd.Flags().Changed("like")
			switch {
			case len(args) == 0:
				return usagef("name at least one image file or folder")
			case searches && like == "":
				return usagef("--like is empty; give an image file")
			case !searches && cmd.Flags().Changed("top"):
				return usagef("--top counts the nearest images, so it needs --like")
			}
			if err := infer.Check(infer.Top(top), infer.Precision(precision)); err != nil {
				return asUsage(err)
			}
			images, err := listImages(cmd, args)
			if err != nil {
				return err
			}
			defer func() { _ = images.Close() }()
			model, err := openModel(cmd, modelName)
			if err != nil {
				return err
			}
			embedder, err := infer.NewEmbedder(model, infer.Precision(precision), infer.MaxBatch(batchFor(images)))
			if err != nil {
				return asUsage(err)
			}
			if searches {
				return printNearest(cmd, embedder, like, images, top)
			}
			return printEmbeddings(cmd, embedder, images)
		},
	}
	modelFlag(cmd, &modelName)
	cmd.Flags().StringVar(&like, "like", "", "list the images that are most like this `IMAGE`, the nearest first")
	cmd.Flags().IntVar(&top, "top", 10, "how many images --like lists")
	precisionFlag(cmd, &precision)
	addONNXFlags(cmd)
	require(cmd, "model")
	return cmd
}

func printEmbeddings(cmd *cobra.Command, embedder *infer.Embedder, images *data.Listing) (err error) {
	failed := 0
	for i, embedding := range embedder.EmbedListing(cmd.Context(), images) {
		switch _, unreadable := errors.AsType[infer.ImageError](embedding.Err); {
		case unreadable:
			failed++
			err = printUnreadable(cmd, images.Name(i), embedding.Err.Error())
		case embedding.Err != nil:
			err = embedding.Err
		default:
			err = printFeatures(cmd, images.Name(i), embedding.Features)
		}
		if err != nil {
			return err
		}
	}
	return someUnreadable(failed, images)
}

func printFeatures(cmd *cobra.Command, path string, features []float32) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, struct {
			ID        string    `json:"id"`
			Embedding []float32 `json:"embedding"`
		}{path, features})
	}
	fields := []string{printable(path)}
	for _, value := range features {
		fields = append(fields, strconv.FormatFloat(float64(value), 'g', -1, 32))
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), strings.Join(fields, "\t"))
	return err
}

func printNearest(cmd *cobra.Command, embedder *infer.Embedder, like string, images *data.Listing, top int) error {
	file, err := data.ReadFile(like)
	if err != nil {
		return dataset.Named("--like "+like, err)
	}
	nearest, skipped, err := embedder.Nearest(cmd.Context(), file, images, top)
	if _, unreadable := errors.AsType[infer.ImageError](err); unreadable {
		return dataset.Named("--like "+like, err)
	} else if err != nil {
		return err
	}
	logSkipped(cmd, skipped)
	for _, neighbour := range nearest {
		if !wantsJSON(cmd) {
			printf(cmd, "%s\t%.4f", printable(neighbour.Name), neighbour.Similarity)
		} else if err := printJSON(cmd, neighbour); err != nil {
			return err
		}
	}
	return someUnreadable(len(skipped), images)
}

func someUnreadable(failed int, images *data.Listing) error {
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d images could not be read", failed, images.Len())
}
