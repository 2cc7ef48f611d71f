package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/zoo"
)

func newZooCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "zoo",
		Short: "List architectures and pretrained models",
		Long: `List the architectures that --arch takes, and the pretrained models that --model and --from take.

zoo/lenet5 is built in. The others are downloaded from huggingface.co on first use and then work
offline. HF_HOME moves the cache, and HF_ENDPOINT names a mirror.`,
		Example: `  cnn zoo
  cnn predict --model zoo/resnet50 cat.jpg
  cnn train --arch resnet18 --data photos`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if wantsJSON(cmd) {
				return printZooJSON(cmd)
			}
			rows := [][]string{{"ARCH", "INPUT", "MODEL", "SIZE", "TOP-1", "TRAINED ON", "LICENCE", "ABOUT"}}
			for _, entry := range zoo.List() {
				row := []string{entry.Name, entry.Input.String(), "-", "-", "-", "-", "-", entry.Summary}
				if p := entry.Pretrained; p != nil {
					copy(row[2:], []string{"zoo/" + entry.Name, fmt.Sprintf("%.1f MB", float64(p.Bytes)/1e6), percent(p.Accuracy), p.Data, p.Licence})
				}
				rows = append(rows, row)
			}
			return printTable(cmd, rows)
		},
	}
}

func printZooJSON(cmd *cobra.Command) error {
	for _, entry := range zoo.List() {
		line := map[string]any{"name": entry.Name, "input": entry.Input.String(), "summary": entry.Summary, "pretrained": entry.Pretrained != nil}
		if p := entry.Pretrained; p != nil {
			line["model"], line["bytes"], line["accuracy"] = "zoo/"+entry.Name, p.Bytes, p.Accuracy
			line["trained_on"], line["licence"], line["repository"] = p.Data, p.Licence, p.Repository
		}
		if err := printJSON(cmd, line); err != nil {
			return err
		}
	}
	return nil
}
