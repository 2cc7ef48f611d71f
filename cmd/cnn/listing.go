package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
)

// listImages finds the images that predict and embed are given. The caller closes them.
func listImages(cmd *cobra.Command, paths []string) (*data.Listing, error) {
	images, err := data.List(cmd.Context(), paths...)
	if err == nil && images.Len() == 0 {
		return nil, errors.Join(fmt.Errorf("there are no images in %s", strings.Join(paths, ", ")), images.Close())
	}
	return images, err
}

// batchFor is 1 for images that are too few to repay the planning and the memory of a whole batch, and else 0, the default.
func batchFor(images *data.Listing) int {
	const few = 8
	if images.Len() < few {
		return 1
	}
	return 0
}

// printUnreadable reports an image that has no result.
func printUnreadable(cmd *cobra.Command, path, reason string) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, struct {
			ID    string `json:"id"`
			Error string `json:"error"`
		}{path, reason})
	}
	logf(cmd, "%s: %s", printable(path), printable(reason))
	return nil
}
