package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/nn"
)

// checkModelOut refuses an --out at which no model zip may be written.
func checkModelOut(cmd *cobra.Command, out string) error {
	if out == "" {
		return usagef("--out is empty; give the name of a .zip")
	}
	if strings.EqualFold(filepath.Ext(out), ".onnx") {
		return usagef("--out %s: this command writes a .zip, which cnn export turns into ONNX", out)
	}
	return checkWrite(cmd, "--out", out, nn.CheckSave)
}

func checkpointOf(out string) string { return out + ".ckpt" }

// defaultModelName is where a run without --out goes. One that resumes takes up the unfinished run
// that saved last.
func defaultModelName(resume bool) string {
	name := freeModelName()
	if !resume {
		return name
	}
	var latest time.Time
	isDefault := regexp.MustCompile(`^(model(?:-\d+)?\.zip)\.ckpt$`)
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		if match := isDefault.FindStringSubmatch(entry.Name()); match != nil && !fileExists(match[1]) {
			if info, err := entry.Info(); err == nil && info.ModTime().After(latest) {
				name, latest = match[1], info.ModTime()
			}
		}
	}
	return name
}

// freeModelName is the first default name with neither a model nor a checkpoint, so that no
// unfinished run is lost.
func freeModelName() string {
	name := "model.zip"
	for n := 2; fileExists(name) || fileExists(checkpointOf(name)); n++ {
		name = fmt.Sprintf("model-%d.zip", n)
	}
	return name
}
