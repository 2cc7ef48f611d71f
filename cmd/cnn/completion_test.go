package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTheShellCompletesZooNames(t *testing.T) {
	for line, want := range map[string]string{
		"finetune --from zoo/le": "zoo/lenet5\n:0\n",
		"train --arch lene":      "lenet5\n:0\n",
		"eval --model zoo/cnn14": ":0\n", // It has no weights.
		"predict --model ":       ":0\n",
	} {
		if got := runCLI(t, append([]string{cobra.ShellCompRequestCmd}, strings.Split(line, " ")...)...).stdout; got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}
