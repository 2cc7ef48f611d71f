package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/web"
)

// httpFlags say where a command listens, and who may call it.
type httpFlags struct{ addr, tokenFile string }

func (f *httpFlags) register(cmd *cobra.Command, purpose string) {
	cmd.Flags().StringVar(&f.addr, "http", "", purpose+" on `[HOST]:PORT`; on loopback if there is no host")
	cmd.Flags().StringVar(&f.tokenFile, "http-token-file", "", "`file` that holds the token for HTTP (else $CNN_HTTP_TOKEN); needed off loopback")
}

// start serves a handler as one of a command's parts, if --http was given.
func (f *httpFlags) start(ctx context.Context, parts *errgroup.Group, log *slog.Logger, ready func() error, handler func(web.Config) http.Handler) error {
	if f.addr == "" {
		return nil
	}
	token, err := openSecret(log, "http-token-file", f.tokenFile, "CNN_HTTP_TOKEN")
	if err != nil {
		return err
	}
	config := web.Config{CurrentToken: token, Ready: ready}
	listener, err := web.Listen(ctx, f.addr, config)
	if errors.Is(err, web.ErrNeedsToken) {
		return usagef("--http %w; put one in $CNN_HTTP_TOKEN or --http-token-file", err)
	} else if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	log.Info("listening for HTTP", "url", "http://"+listener.Addr().String()+"/")
	parts.Go(func() error { return web.Serve(ctx, listener, handler(config)) })
	return nil
}
