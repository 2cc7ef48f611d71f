package main

import (
	"github.com/spf13/cobra"

	"github.com/cnn/cnn/infer/broker"
)

const brokerDirHelp = "`folder` of the embedded broker's topics (default: cnn/broker in your cache folder)"

func newBrokerCommand() *cobra.Command {
	var config broker.Config
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run the embedded Kafka broker by itself",
		Long: `Run the embedded Kafka broker by itself, for several servers to share. It keeps its topics on
disk. It has no replication and no login: production belongs on a real cluster.`,
		Example: `  cnn broker
  cnn broker --listen 127.0.0.1:9093 --dir ./topics`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Log = newLogger(cmd)
			running, err := broker.Start(cmd.Context(), config)
			if err != nil {
				return err
			}
			<-cmd.Context().Done()
			return running.Close()
		},
	}
	cmd.Flags().StringVar(&config.Addr, "listen", broker.DefaultAddr, "`HOST:PORT` to listen on")
	cmd.Flags().StringVar(&config.Dir, "dir", "", brokerDirHelp)
	return cmd
}
