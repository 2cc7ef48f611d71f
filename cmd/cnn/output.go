package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
)

// wantsJSON reports whether --json was given.
func wantsJSON(cmd *cobra.Command) bool {
	on, err := cmd.Flags().GetBool("json")
	return on && err == nil
}

// printJSON writes a result as one line of standard output.
func printJSON(cmd *cobra.Command, result any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// printf writes a line of results to standard output.
func printf(cmd *cobra.Command, format string, args ...any) {
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), format+"\n", args...)
}

// watchedWriter remembers a failed write, so that a command whose results are lost does not succeed.
type watchedWriter struct {
	io.Writer
	failure atomic.Pointer[error]
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.failure.Store(&err)
	}
	return n, err
}

// printTable writes rows of cells to standard output in aligned columns.
func printTable(cmd *cobra.Command, rows [][]string) error {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(cell)
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// printable spells out the control characters in a user's text, such as a file or class name, so
// that it cannot steer the terminal.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// printableLines is printable for a text of several lines.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", " "))
	}
	return strings.Join(lines, "\n")
}

// percent formats a share between 0 and 1.
func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

func logSkipped(cmd *cobra.Command, files []data.Skipped) {
	for _, skipped := range files {
		logf(cmd, "Skipped %s: %s", printable(skipped.File), printable(skipped.Reason))
	}
}

// when gives a phrase, or nothing.
func when(known bool, format string, args ...any) string {
	if !known {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// phrases joins those that are not empty.
func phrases(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(phrase string) bool { return phrase == "" }), ", ")
}

// shellWord quotes a path for a command that the user may paste into a shell.
func shellWord(path string) string {
	if plain, _ := regexp.MatchString(`^[\w./:@+-]+$`, path); plain {
		return path
	}
	return "'" + strings.ReplaceAll(printable(path), "'", `'\''`) + "'"
}
