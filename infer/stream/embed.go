package stream

import (
	"cmp"
	"context"
	"errors"
	"syscall"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/internal/setting"
)

// StartOrJoin gives a cluster that names no brokers the embedded one. It starts that, or joins the one
// that another process has started at the address. stop closes only a broker that was started here.
func (c *Cluster) StartOrJoin(ctx context.Context, config broker.Config) (stop func() error, err error) {
	stop = func() error { return nil }
	if len(c.Brokers) > 0 {
		return stop, nil
	}
	embedded, err := broker.Start(ctx, config)
	if err == nil {
		c.Brokers = []string{embedded.Addr()}
		return embedded.Close, nil
	}
	if errors.Is(err, broker.ErrInUse) || errors.Is(err, syscall.EADDRINUSE) {
		running := *c
		running.Brokers = []string{cmp.Or(config.Addr, broker.DefaultAddr)}
		if client, dialErr := running.Connect(ctx); dialErr == nil {
			client.Close()
			if *c = running; config.Log != nil {
				config.Log.Info("using the broker that is already running", "addr", c.String())
			}
			return stop, nil
		}
	}
	return nil, setting.Errorf("%w; choose another %s or %s, or name a cluster with %s",
		err, setting.Name("broker-listen"), setting.Name("broker-dir"), setting.Name("brokers"))
}
