package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/train"
)

type benchResult struct {
	Job             string       `json:"job"`
	Network         string       `json:"network"`
	Input           string       `json:"input"`
	Batch           int          `json:"batch"`
	ImagesPerSecond float64      `json:"images_per_second"`
	StepSeconds     float64      `json:"step_seconds"` // the median
	Precision       string       `json:"precision"`
	ISA             string       `json:"isa"`
	Threads         int          `json:"threads"`
	Profile         []profileRow `json:"profile,omitempty"`
}

type profileRow struct {
	Layer        string  `json:"layer"`
	Pass         string  `json:"pass"`
	Algorithm    string  `json:"algorithm"`
	Seconds      float64 `json:"seconds"`
	LimitSeconds float64 `json:"limit_seconds"`
}

// profiler turns the Profile method of a trainer, or of an inference, into one that gives rows to print.
func profiler[Row train.LayerTime | backend.LayerTime](profile func(run func()) []Row) func(run func()) []profileRow {
	return func(run func()) (rows []profileRow) {
		for _, each := range profile(run) {
			row := train.LayerTime(each)
			rows = append(rows, profileRow{row.Name, row.Pass, row.Algorithm, row.Time.Seconds(), row.Limit.Seconds()})
		}
		return rows
	}
}

func printBenchmark(cmd *cobra.Command, result *benchResult) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}
	milliseconds := func(seconds float64) string { return fmt.Sprintf("%9.3f", 1000*seconds) }
	if len(result.Profile) > 0 {
		rows := [][]string{{"LAYER", "PASS", "ALGORITHM", "       MS", " LIMIT MS", "OF LIMIT"}}
		total := profileRow{Layer: "total"}
		for _, row := range result.Profile {
			total.Seconds, total.LimitSeconds = total.Seconds+row.Seconds, total.LimitSeconds+row.LimitSeconds
		}
		for _, row := range append(result.Profile, total) {
			rows = append(rows, []string{row.Layer, row.Pass, row.Algorithm, milliseconds(row.Seconds), milliseconds(row.LimitSeconds),
				fmt.Sprintf("%7.0f%%", 100*row.LimitSeconds/max(row.Seconds, 1e-9))})
		}
		if err := printTable(cmd, rows); err != nil {
			return err
		}
	}
	printf(cmd, "%s %s at %s, batch %d: %.1f images/s, %.3f ms a step (%s, %s, threads %d)", result.Job, printable(result.Network),
		result.Input, result.Batch, result.ImagesPerSecond, 1000*result.StepSeconds, result.Precision, result.ISA, result.Threads)
	return nil
}
