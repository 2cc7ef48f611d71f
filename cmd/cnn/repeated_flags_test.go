package main

import (
	"slices"
	"testing"
)

func TestASecondInputIsNeverDropped(t *testing.T) {
	for _, c := range [][2]string{
		{"train", "--val"}, {"train", "--arch"}, {"train", "--recipe"}, {"train", "--out"},
		{"finetune", "--from"}, {"eval", "--csv"}, {"predict", "--model"},
		{"export", "--onnx-labels"}, {"inspect", "--from"}, {"learn", "--baseline"}, {"serve", "--topic"}, {"models", "--dir"},
	} {
		runCLI(t, c[0], c[1], "first", c[1], "second", "--help").expect(t, exitWrongUse, c[1], `already has "first"`)
	}
	for _, args := range [][]string{
		{"serve", "--model", "a.zip", "--model", "b.zip"},
		{"eval", "--model", "a.zip", "--model", "b.zip"},
		{"train", "--exclude", "a", "--exclude", "b", "--epochs", "1", "--epochs", "2", "--out", "same", "--out", "same", "--data", "a", "--data", "b"},
	} {
		runCLI(t, slices.Concat(args, []string{"--help"})...).expect(t, exitDone)
	}
}
