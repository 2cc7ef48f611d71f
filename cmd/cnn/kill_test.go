package main

import (
	"bufio"
	"context"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

// trainAndKill runs a command line in a child, and kills that a while after it prints the cue, or
// after its start if the cue is empty. It reports whether the kill came before the end.
func trainAndKill(t *testing.T, args []string, cue string, delay time.Duration) (killed bool) {
	t.Helper()
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	child := exec.CommandContext(ctx, program, "-test.run=^TestKilledRunsLoseNothing$")
	child.Env = append(os.Environ(), "CNN_TEST_VICTIM="+strings.Join(args, " "))
	stderr, err := child.StderrPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	if cue == "" {
		defer time.AfterFunc(delay, kill).Stop()
	}
	var said []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if said = append(said, lines.Text()); cue != "" && strings.Contains(lines.Text(), cue) {
			time.AfterFunc(delay, kill)
		}
	}
	_ = child.Wait() // Its state says more.
	if child.ProcessState.ExitCode() > 0 {
		t.Fatalf("the run failed:\n%s", strings.Join(said, "\n"))
	}
	return !child.ProcessState.Success()
}

// TestKilledRunsLoseNothing kills runs that save after every step, and resumes each until it ends.
// CNN_KILLS_FULL=1 makes it a hundred kills.
func TestKilledRunsLoseNothing(t *testing.T) {
	if line := os.Getenv("CNN_TEST_VICTIM"); line != "" {
		os.Exit(run(t.Context(), strings.Fields(line), os.Stdout, os.Stderr))
	}
	if runtime.GOOS == "windows" {
		t.Skip("on Windows a killed writer's draft stays for an hour")
	}
	wanted := 10
	if os.Getenv("CNN_KILLS_FULL") != "" {
		wanted = 100
	}
	inTrainingFolder(t)
	runCLI(t, trainArgs("--out", "old.zip", "--epochs", "1")...).expect(t, exitDone)
	old, err := os.ReadFile("old.zip")
	if err != nil {
		t.Fatal(err)
	}
	const out, checkpoint = "runs/model.zip", "runs/model.zip.ckpt"
	random := rand.New(rand.NewPCG(1, 1))
	var kills, inSave, runs int
	for ; kills < wanted; runs++ {
		args := [][]string{trainArgs(), {"finetune", "--from", "old.zip", "--data", "photos"}}[runs%2]
		args = append(args, "--epochs", "10", "--augment", "flip,warp", "--checkpoint-every", "1ns", "--resume", "--out", out)
		putFile(t, out, string(old))
		began := time.Now()
		trainAndKill(t, args, "", time.Hour)
		took, unbroken := time.Since(began), weightsVersion(t, out)

		putFile(t, out, string(old))
		for attempt := 0; ; attempt++ {
			cue, delay := "", time.Duration(random.Float64()*float64(took)/2)
			switch {
			case attempt >= 8:
				delay = time.Hour
			case attempt%4 == 3: // The model's own save is too short for chance to find.
				cue, delay = "Epoch 10/10", time.Duration(random.IntN(2000))*time.Microsecond
			}
			if !trainAndKill(t, args, cue, delay) {
				break
			}
			kills++
			if drafts, _ := filepath.Glob("runs/.*"); len(drafts) > 0 {
				inSave++
			}
			if fileExists(checkpoint) {
				weightsVersion(t, checkpoint)
			}
			if !slices.Contains([]string{unbroken, weightsVersion(t, "old.zip")}, weightsVersion(t, out)) {
				t.Fatal("a kill left --out with neither its old weights nor the finished ones")
			}
		}
		if left, _ := filepath.Glob("runs/*"); len(left) != 1 || weightsVersion(t, out) != unbroken {
			t.Fatalf("cnn %s left %q with the weights %s; an unbroken run gave %s", args[0], left, weightsVersion(t, out), unbroken)
		}
	}
	t.Logf("%d kills in %d runs; after %d of them a file was half written", kills, runs, inSave)
}
