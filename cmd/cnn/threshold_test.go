package main

import (
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestRecallIsSetInTrainingOrLater(t *testing.T) {
	const digits = "../../data/sample/digits"
	first, second := filepath.Join(t.TempDir(), "first.zip"), filepath.Join(t.TempDir(), "second.zip")
	out := runCLI(t, "train", "--data", digits, "--arch", "lenet5", "--per-class", "30", "--val", "0.2", "--epochs", "3", "--recall", "8=0.95", "--out", first)
	out.expect(t, exitDone, `Too few images to support a recall of 95.00%: "8" has 6 images`)
	expect.Mentions(t, out.stdout, "caught", "false alarms", "of 54")

	threshold := []string{"threshold", "--model", first, "--data", digits, "--json", "--recall"}
	runCLI(t, append(threshold, "3=0.9", "--out", first)...).expect(t, exitWrongUse, "would replace")
	runCLI(t, append(threshold, "cat=0.9", "--out", second)...).expect(t, exitWrongUse, "no such class")
	expect.Mentions(t, runCLI(t, append(threshold, "3=0.9", "--out", second)...).stdout, `"class":"3"`, `"images":100`, `"false_alarms":`)
	expect.Mentions(t, runCLI(t, "inspect", second).stdout, "8 from a probability", "3 from a probability", "unfamiliar beyond")
	expect.Mentions(t, runCLI(t, "predict", "--json", "--model", second, format1Picture).stdout, `"novelty":`, `"unfamiliar":`)
}
