package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/zoo"
)

func newZooCommand() *cobra.Command {
	var timm bool
	cmd := &cobra.Command{
		Use:   "zoo",
		Short: "List architectures and pretrained models",
		Long: `List the architectures that --arch takes, and the pretrained models that --model and --from take.
COST is the multiply-adds for one image, in millions; cnn bench infer MODEL gives the time on this machine.
Other models from huggingface.co/timm open as timm/ARCHITECTURE.TAG, and --timm lists their architectures.

zoo/lenet5 is built in. The others are downloaded from huggingface.co on first use and then work
offline. HF_HOME moves the cache, and HF_ENDPOINT names a mirror.`,
		Example: `  cnn zoo
  cnn predict --model zoo/resnet50 cat.jpg
  cnn finetune --from timm/resnet50.a1_in1k --data photos
  cnn train --arch resnet18 --data photos`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if timm {
				return printTimmArchitectures(cmd)
			}
			return printZoo(cmd)
		},
	}
	cmd.Flags().BoolVar(&timm, "timm", false, "list the architectures that timm/NAME opens")
	return cmd
}

func printZoo(cmd *cobra.Command) error {
	rows := [][]string{{"ARCH", "INPUT", "   COST", "MODEL", "SIZE", "TOP-1", "TRAINED ON", "LICENCE", "ABOUT"}}
	for _, entry := range zoo.List() {
		cost, err := entry.MultiplyAdds()
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			if err := printJSON(cmd, zooLine(entry, cost)); err != nil {
				return err
			}
			continue
		}
		row := []string{entry.Name, entry.Input.String(), fmt.Sprintf("%7.1f", float64(cost)/1e6), "-", "-", "-", "-", "-", entry.Summary}
		if p := entry.Pretrained; p != nil {
			accuracy := cmp.Or(when(p.Accuracy > 0, "%s", percent(p.Accuracy)), "-")
			copy(row[3:], []string{"zoo/" + entry.Name, fmt.Sprintf("%.1f MB", float64(p.Bytes)/1e6), accuracy, p.Data, p.Licence})
		}
		rows = append(rows, row)
	}
	if wantsJSON(cmd) {
		return nil
	}
	err := printTable(cmd, rows)
	printf(cmd, "\nCOST is millions of multiply-adds for one image. For more models, as timm/NAME, see cnn zoo --timm.")
	return err
}

func zooLine(entry zoo.Entry, cost int64) map[string]any {
	line := map[string]any{
		"name": entry.Name, "input": entry.Input.String(), "multiply_adds": cost, "summary": entry.Summary, "pretrained": entry.Pretrained != nil,
	}
	if p := entry.Pretrained; p != nil {
		line["model"], line["bytes"] = "zoo/"+entry.Name, p.Bytes
		line["trained_on"], line["licence"], line["repository"] = p.Data, p.Licence, p.Repository
		if p.Accuracy > 0 {
			line["accuracy"] = p.Accuracy
		}
	}
	return line
}

func printTimmArchitectures(cmd *cobra.Command) error {
	for _, name := range zoo.TimmArchitectures() {
		if !wantsJSON(cmd) {
			printf(cmd, "%s", name)
		} else if err := printJSON(cmd, map[string]string{"name": name}); err != nil {
			return err
		}
	}
	return nil
}
