package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// inputFlags are the flags by which a command that writes files is told to read one, and what to call each.
var inputFlags = map[string]string{
	"data": "data", "val": "held-out data", "arch": "architecture", "recipe": "recipe",
	"model": "model to read", "from": "model to start from", "onnx-labels": "labels", "relabel": "corrections",
	"to": "student to start from", "unlabelled": "unlabelled images",
}

// checkOutput refuses, before any long work, a flag's file that has none of the endings or that checkWrite refuses.
func checkOutput(cmd *cobra.Command, flag string, endings []string, check func(path string) error) error {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	path := flagText(cmd, flag)
	if !slices.Contains(endings, strings.ToLower(filepath.Ext(path))) {
		return usagef("--%s is %q; it must end in %s", flag, path, endings[0])
	}
	return checkWrite(cmd, "--"+flag, path, check)
}

// checkWrite refuses to write what at path if that is one of the command's inputs, under any name,
// or if check, which knows the kind of file, finds one of another kind there.
func checkWrite(cmd *cobra.Command, what, path string, check func(path string) error) error {
	isOutput := func(input string) bool { return sameFile(path, input) }
	for flag, input := range inputFlags {
		if cmd.Flags().Changed(flag) && slices.ContainsFunc(flagValues(cmd, flag), isOutput) {
			return usagef("%s %s would replace the %s; choose another name", what, path, input)
		}
	}
	if err := check(path); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// sameName is sameFile for files that are yet to be written.
func sameName(a, b string) bool {
	return sameFile(filepath.Dir(a), filepath.Dir(b)) && strings.EqualFold(filepath.Base(a), filepath.Base(b))
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
