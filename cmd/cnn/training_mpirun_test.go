//go:build mpi

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cnn/cnn/nn"
)

// TestMPIRank is what mpirun starts. RANK in its command line stands for its number.
func TestMPIRank(t *testing.T) {
	line, rank := os.Getenv("CNN_TEST_RANK"), os.Getenv("OMPI_COMM_WORLD_RANK")
	if line == "" {
		t.Skip("only mpirun runs this")
	}
	putFile(t, "pid"+rank, strconv.Itoa(os.Getpid()))
	os.Exit(run(untilInterrupted(), strings.Fields(strings.ReplaceAll(line, "RANK", rank)), os.Stdout, os.Stderr))
}

// startRanks starts a command line under mpirun, and gives a function that waits for its end.
func startRanks(t *testing.T, ranks int, args ...string) (wait func() outcome) {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	job := exec.CommandContext(ctx, "mpirun", "--allow-run-as-root", "--oversubscribe", "-n", strconv.Itoa(ranks), program, "-test.run=^TestMPIRank$")
	var stdout, stderr bytes.Buffer
	job.Env, job.Stdout, job.Stderr = append(os.Environ(), "CNN_TEST_RANK="+strings.Join(args, " ")), &stdout, &stderr
	job.Cancel = func() error { return job.Process.Signal(syscall.SIGTERM) } // so that it ends its ranks
	if err := job.Start(); err != nil {
		t.Fatal(err)
	}
	return func() outcome {
		defer cancel()
		if _ = job.Wait(); ctx.Err() != nil {
			t.Fatalf("the job did not end:\n%s", &stderr)
		}
		return outcome{job.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

// inPlainFolder is inTrainingFolder with a network that has no batch norm. The arguments give 24
// training images in batches of 11, 11 and 2.
func inPlainFolder(t *testing.T, more ...string) []string {
	t.Helper()
	inTrainingFolder(t)
	putFile(t, "net.yaml", "layers:\n  - conv: {filters: 8, kernel: 3}\n  - tanh\n  - globalavgpool\n  - dense: classes\n")
	return slices.Clip(trainArgs(append(more, "--batch", "11", "--precision", "fp32", "--json")...))
}

func wantLossesOf(t *testing.T, path, reference string) {
	t.Helper()
	var runs [2][]nn.Epoch
	for i, name := range []string{path, reference} {
		model, err := nn.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		runs[i] = model.History[len(model.History)-1].Epochs
	}
	if len(runs[0]) != len(runs[1]) {
		t.Fatalf("%s has %d epochs, want %d", path, len(runs[0]), len(runs[1]))
	}
	var most float64
	for i, got := range runs[0] {
		most = max(most, math.Abs(got.Loss-runs[1][i].Loss), math.Abs(got.ValLoss-runs[1][i].ValLoss))
	}
	if t.Logf("%s: the losses of %d epochs differ by at most %.1e", path, len(runs[0]), most); !(most < 1e-5) {
		t.Error("that is more than rounding")
	}
}

func TestMPIRanksFollowOneProcess(t *testing.T) {
	args := inPlainFolder(t)
	alone := runCLI(t, args...).expect(t, exitDone)
	for ranks := 2; ranks <= 3; ranks++ {
		shared := startRanks(t, ranks, args...)().expect(t, exitDone, fmt.Sprint(ranks, " ranks"))
		if strings.Count(shared.stdout, "\n") != strings.Count(alone.stdout, "\n") || strings.Count(shared.stderr, "Plan:") != 1 {
			t.Errorf("more than rank 0 printed:\n%s%s", shared.stdout, shared.stderr)
		}
		wantLossesOf(t, lastJSON[trainingResult](t, shared).Model, "model.zip")
	}
	if saved, _ := filepath.Glob("model*"); len(saved) != 3 {
		t.Errorf("three runs left %q", saved)
	}

	tuning := []string{"finetune", "--from", "model.zip", "--data", "photos", "--epochs", "3", "--precision", "fp32", "--out"}
	runCLI(t, append(tuning, "alone.zip")...).expect(t, exitDone)
	startRanks(t, 2, append(tuning, "shared.zip")...)().expect(t, exitDone)
	wantLossesOf(t, "shared.zip", "alone.zip")
}

func TestMPIRanksFollowOneProcessWithMuon(t *testing.T) {
	args := inPlainFolder(t, "--optimizer", "muon", "--lr", "0.005")
	runCLI(t, append(args, "--out", "alone.zip")...).expect(t, exitDone, "muon")
	startRanks(t, 2, append(args, "--out", "shared.zip")...)().expect(t, exitDone)
	wantLossesOf(t, "shared.zip", "alone.zip")
}

func TestMPIRanksStopWithOneMessage(t *testing.T) {
	args := inPlainFolder(t, "--data", "photosRANK")
	stops := func(message string) {
		t.Helper()
		if o := startRanks(t, 2, args...)().expect(t, exitFailure); strings.Count(o.stderr, message) != 1 || fileExists("model.zip") {
			t.Errorf("want %q once and no model:\n%s", message, o.stderr)
		}
	}
	if err := os.Rename("photos", "photos0"); err != nil {
		t.Fatal(err)
	}
	stops("rank 1: ")
	if err := os.CopyFS("photos1", os.DirFS("photos0")); err != nil {
		t.Fatal(err)
	}
	putFile(t, "photos1/red/3.png", "another file")
	stops("the ranks see different data")
}

func TestMPIJobEndsWithARankAndResumesOnOthers(t *testing.T) {
	args := append(inPlainFolder(t), "--epochs", "60", "--lr", "0.002")
	runCLI(t, append(args, "--out", "unbroken.zip")...).expect(t, exitDone)
	for _, c := range []struct {
		signal       syscall.Signal
		victim, then int
		says         string
	}{{syscall.SIGKILL, 1, 3, ""}, {syscall.SIGKILL, 0, 1, ""}, {syscall.SIGTERM, 1, 2, "interrupted; the run is saved"}} {
		out := fmt.Sprintf("on%d.zip", c.then)
		wait := startRanks(t, 2, append(args, "--out", out, "--checkpoint-every", "1ns")...)
		for began := time.Now(); !fileExists(checkpointOf(out)) && time.Since(began) < time.Minute; {
			time.Sleep(time.Millisecond)
		}
		var pid int
		text, _ := os.ReadFile(fmt.Sprint("pid", c.victim))
		if err := json.Unmarshal(text, &pid); err != nil || syscall.Kill(pid, c.signal) != nil {
			t.Fatalf("rank %d is not running:\n%s", c.victim, wait().stderr)
		}
		if o := wait(); o.status == exitDone || fileExists(out) || !strings.Contains(o.stderr, c.says) {
			t.Fatalf("the job had status %d after rank %d was %v:\n%s", o.status, c.victim, c.signal, o.stderr)
		}
		startRanks(t, c.then, append(args, "--out", out, "--resume")...)().expect(t, exitDone, "Resuming from")
		wantLossesOf(t, out, "unbroken.zip")
	}
}
