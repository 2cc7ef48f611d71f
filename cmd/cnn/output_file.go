package main

import (
	"fmt"
	"image"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/atomicfile"
)

// checkOutput refuses, before any long work, a flag's file that has none of the endings, that is
// one of the command's other files, or that cannot be written.
func checkOutput(cmd *cobra.Command, flag string, endings []string, others ...string) error {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	path := flagText(cmd, flag)
	if !slices.Contains(endings, strings.ToLower(filepath.Ext(path))) {
		return usagef("--%s %q: give the name of a %s file", flag, path, endings[0])
	}
	for _, other := range others {
		if sameFile(path, other) || filepath.Clean(path) == filepath.Clean(other) {
			return usagef("--%s would replace %s; choose another name", flag, other)
		}
	}
	if err := atomicfile.Check(path); err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

func writePNG(path string, picture image.Image) error {
	return atomicfile.Write(path, func(w io.Writer) error { return png.Encode(w, picture) })
}
