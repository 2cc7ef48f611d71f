package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/cnn/cnn/internal/atomicfile"
)

// checkModelOut refuses an --out that cannot be written, or that is one of the command's inputs,
// which are keyed by what to call them.
func checkModelOut(out string, inputs map[string]string) error {
	if out == "" {
		return usagef("--out is empty; give the name of a .zip")
	}
	if strings.EqualFold(filepath.Ext(out), ".onnx") {
		return usagef("--out %s: this command writes a .zip, which cnn export turns into ONNX", out)
	}
	for what, path := range inputs {
		if sameFile(out, path) {
			return usagef("--out %s would replace the %s; choose another name", out, what)
		}
	}
	if err := atomicfile.Check(out); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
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

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
