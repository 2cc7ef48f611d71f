package main

import (
	"context"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

func TestAnEmptyListOfBrokersIsRefused(t *testing.T) {
	t.Setenv("CNN_BROKERS", "")
	for _, args := range [][]string{
		{"serve", "--model", "zoo/lenet5"}, {"send", "--command", "build"}, {"stats"}, {"learn", "--dir", t.TempDir()},
	} {
		runCLI(t, args...).expect(t, exitWrongUse, "$CNN_BROKERS is set but empty")
		runCLI(t, append(args, "--brokers", " ,")...).expect(t, exitWrongUse, "--brokers is set but empty")
	}
}

// logWatcher passes on each line of a log.
type logWatcher func(line string)

func (w logWatcher) Write(line []byte) (int, error) {
	w(string(line))
	return len(line), nil
}

func TestFlagsOutrankTheEnvironmentAndTheLogNamesTheCluster(t *testing.T) {
	production, err := kfake.NewCluster(kfake.NumBrokers(1))
	servetest.Check(t, err)
	defer production.Close()
	remote, local := production.ListenAddrs()[0], freeAddr(t)
	t.Setenv("CNN_BROKERS", remote)

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var announced string
	log := logWatcher(func(line string) {
		if strings.Contains(line, "msg=serving") {
			announced = line
			stop()
		}
	})
	run(ctx, []string{"serve", "--model", "zoo/lenet5", "--broker-listen", local, "--broker-dir", t.TempDir()}, log, log)
	if !strings.Contains(announced, local) || production.TopicInfo(stream.ImagesTopic) != nil {
		t.Errorf("the server did not keep to %s: %q", local, announced)
	}
	runCLI(t, "send", "--command", "build").expect(t, exitDone, remote, "from=$CNN_BROKERS")
}
