package main

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

// outcome is what one command line did.
type outcome struct {
	status         int
	stdout, stderr string
}

// runCLI runs a command line in this process.
func runCLI(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// expect fails the test unless the command ended with the status and printed each of the texts.
func (o outcome) expect(t *testing.T, status int, texts ...string) outcome {
	t.Helper()
	if o.status != status {
		t.Fatalf("exit status %d, want %d\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("the output lacks %q:\n%s%s", text, o.stdout, o.stderr)
		}
	}
	return o
}

func TestWrongUseIsNamed(t *testing.T) {
	runCLI(t, "--colour").expect(t, exitWrongUse, "--colour", "--help")
	runCLI(t, "trian").expect(t, exitWrongUse, `"trian"`, "train")
}

func TestHelpKnowsItsTopics(t *testing.T) {
	runCLI(t, "help", "nope").expect(t, exitWrongUse, `"nope"`)
	runCLI(t, "help", "learn").expect(t, exitDone, "--baseline")
	runCLI(t, "help").expect(t, exitDone, "finetune")
}

func TestVersion(t *testing.T) {
	runCLI(t, "--version").expect(t, exitDone, "cnn version")
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range newRootCommand().Commands() {
		if !strings.Contains(cmd.Example, "cnn "+cmd.Name()) {
			t.Errorf("cnn %s has no example in its help", cmd.Name())
		}
	}
}

func TestPrintableKeepsTextAndSpellsOutControls(t *testing.T) {
	if got, want := printable("café 猫\x1b[2J\n\u202e"), `café 猫\x1b[2J\n\u202e`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// TestASignalDeliveredTwiceCountsOnce fails by being killed.
func TestASignalDeliveredTwiceCountsOnce(t *testing.T) {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	ctx := untilInterrupted()
	for range 2 {
		if err := self.Signal(os.Interrupt); err != nil {
			t.Skip("this system cannot send the signal:", err)
		}
		<-ctx.Done()
		time.Sleep(5 * time.Millisecond)
	}
}

func TestLostResultsAreAFailure(t *testing.T) {
	reader, closed := io.Pipe()
	_ = reader.Close()
	var stderr bytes.Buffer
	status := run(t.Context(), []string{"bench", "infer", "lenet5", "--seconds", "0.01"}, closed, &stderr)
	outcome{status: status, stderr: stderr.String()}.expect(t, exitFailure, "closed pipe")
}
