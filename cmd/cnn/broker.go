package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"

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
			running, err := startBroker(cmd.Context(), config, newLogger(cmd))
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

func startBroker(ctx context.Context, config broker.Config, log *slog.Logger) (*broker.Broker, error) {
	if config.Dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the embedded broker: %w; name one (see --help)", err)
		}
		config.Dir = filepath.Join(cache, "cnn", "broker")
	}
	config.Log = log
	running, err := broker.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	log.Info("started the embedded broker", "addr", running.Addr(), "dir", config.Dir)
	if addr, err := netip.ParseAddrPort(running.Addr()); err != nil || !addr.Addr().IsLoopback() {
		log.Warn("the embedded broker has no login: whoever can reach it can read and write every topic")
	}
	return running, nil
}
