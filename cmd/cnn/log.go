package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// addLogFlags is for the long-running commands.
func addLogFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&choice{among: []string{"text", "json"}}, "log-format", "`format` of the log: text or json (default: json with --json, else text)")
	cmd.Flags().Var(&choice{chosen: "info", among: []string{"info", "warn", "error"}}, "log-level", "the lowest `level` that is logged: info, warn or error")
}

// choice is a flag's value that is one of a few words.
type choice struct {
	chosen string
	among  []string
}

func (c *choice) Set(text string) error {
	if text = strings.ToLower(text); !slices.Contains(c.among, text) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.among, ", "))
	}
	c.chosen = text
	return nil
}

func (c *choice) String() string { return c.chosen }

func (c *choice) Type() string { return "choice" }

// logsJSON reports whether every line of standard error must be JSON, for a collector of logs.
func logsJSON(cmd *cobra.Command) bool {
	format := cmd.Flag("log-format")
	return format != nil && (format.Value.String() == "json" || !format.Changed && wantsJSON(cmd))
}

// newLogger writes a long-running command's log to standard error. It quotes users' text.
func newLogger(cmd *cobra.Command) *slog.Logger {
	var level slog.Level
	hasFlags := cmd.Flag("log-level") != nil
	if hasFlags {
		_ = level.UnmarshalText([]byte(flagText(cmd, "log-level"))) // It knows each choice.
	}
	options := &slog.HandlerOptions{Level: level}
	if logsJSON(cmd) || !hasFlags && wantsJSON(cmd) {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}

// logf writes a line of progress, or a warning, to standard error.
func logf(cmd *cobra.Command, format string, args ...any) {
	logLine(cmd, slog.LevelInfo, fmt.Sprintf(format, args...))
}

func logLine(cmd *cobra.Command, level slog.Level, line string) {
	if logsJSON(cmd) {
		newLogger(cmd).Log(context.Background(), level, line)
	} else {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), line)
	}
}
