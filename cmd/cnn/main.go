// Command cnn trains, evaluates and serves image classifiers. Run "cnn help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	_ "github.com/cnn/cnn/data/heif" // Phones' photos.
	"github.com/cnn/cnn/internal/setting"
)

// The exit statuses.
const (
	exitDone     = 0
	exitFailure  = 1
	exitWrongUse = 2
)

func main() {
	os.Exit(run(untilInterrupted(), os.Args[1:], os.Stdout, os.Stderr))
}

// untilInterrupted ends at the first Ctrl-C or SIGTERM; a later one ends the program at once.
// Wrappers such as timeout deliver one signal twice, which must not cost a run its checkpoint.
func untilInterrupted() context.Context {
	const echo = 500 * time.Millisecond
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(echo, stop) })
	return ctx
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "cnn",
		Short: "Train, fine-tune and serve image classifiers",
		Example: `  cnn demo
  cnn train --data photos
  cnn finetune --data photos
  cnn predict --model model.zip cat.jpg`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().Bool("json", false, "print results as one JSON object per line")
	root.AddCommand(
		newTrainCommand(),
		newFinetuneCommand(),
		newDistillCommand(),
		newEvalCommand(),
		newBenchCommand(),
		newPredictCommand(),
		newEmbedCommand(),
		newInspectCommand(),
		newThresholdCommand(),
		newQuantizeCommand(),
		newDemoCommand(),
		newServeCommand(),
		newSendCommand(),
		newBrokerCommand(),
		newStatsCommand(),
		newLearnCommand(),
		newModelsCommand(),
		newZooCommand(),
		newExportCommand(),
	)
	addConfig(root)
	completeFromZoo(root)
	refuseRepeats(root)
	return root
}

// run carries out one command line and returns its exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	results := &watchedWriter{Writer: stdout}
	root.SetOut(results)
	root.SetErr(stderr)
	refuseUnknownTopics(root)
	started := false // Whatever cobra refuses before a command starts is wrong use.
	onStart(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	if lost := results.failure.Load(); err == nil && lost != nil {
		err = *lost
	}
	stopped := ctx.Err() != nil && errors.Is(err, context.Canceled) && slices.Contains(longRunning, cmd.Name())
	if err == nil || stopped { // A signal is how a long-running command ends, also while it is starting.
		return exitDone
	}
	message := setting.WithFlags(err)
	if errors.Is(err, context.Canceled) {
		message = strings.ReplaceAll(message, context.Canceled.Error(), "interrupted")
	}
	logLine(cmd, slog.LevelError, cmd.CommandPath()+": "+printableLines(message))
	if _, wrongUse := errors.AsType[usageError](err); started && !wrongUse {
		return exitFailure
	}
	logf(cmd, "Run '%s --help' for usage.", cmd.CommandPath())
	return exitWrongUse
}

// refuseUnknownTopics makes "cnn help nope" wrong use, where cobra would print the usage and succeed.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}

// onStart has cmd and all below it call notify once their flags and arguments have been accepted.
func onStart(cmd *cobra.Command, notify func()) {
	if body := cmd.RunE; body != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			notify()
			return body(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		onStart(sub, notify)
	}
}

// usageError is a fault in the command line rather than in the work.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef makes an error that ends the program with the status for wrong use.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
