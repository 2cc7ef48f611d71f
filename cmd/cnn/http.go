package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/secret"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/infer/web"
)

// httpFlags say where a command listens, and who may call it.
type httpFlags struct {
	addr, tokenFile, certFile, keyFile string
	drainDelay, drainTimeout           time.Duration
}

func (f *httpFlags) register(cmd *cobra.Command, purpose string) {
	cmd.Flags().StringVar(&f.addr, "http", "", purpose+" on `[HOST]:PORT`; on loopback if there is no host")
	cmd.Flags().StringVar(&f.tokenFile, "http-token-file", "", "`file` that holds the token for HTTP (else $CNN_HTTP_TOKEN); needed off loopback")
	cmd.Flags().StringVar(&f.certFile, "http-tls-cert", "", "speak HTTPS, with the certificate and its chain in this PEM `file`")
	cmd.Flags().StringVar(&f.keyFile, "http-tls-key", "", "PEM `file` of that certificate's key")
	cmd.Flags().DurationVar(&f.drainDelay, "drain-delay", 0, "after SIGTERM, fail /readyz but take calls for this long, until a load balancer has noticed")
	cmd.Flags().DurationVar(&f.drainTimeout, "drain-timeout", web.DefaultDrainTimeout, "after that delay, give the calls in progress this long to finish")
	cmd.MarkFlagsRequiredTogether("http-tls-cert", "http-tls-key")
}

// tlsConfig gives each new connection the certificate that is in the files then. It is nil for plain HTTP.
func (f *httpFlags) tlsConfig(log *slog.Logger) (*tls.Config, error) {
	if f.certFile == "" && f.keyFile == "" {
		return nil, nil
	}
	pair, err := secret.KeyPair(f.certFile, f.keyFile, log)
	if err != nil {
		return nil, fmt.Errorf("--http-tls-cert with --http-tls-key: %w", err)
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair(), nil }}, nil
}

// start serves a handler as one of a command's parts, if --http was given.
func (f *httpFlags) start(ctx context.Context, parts *errgroup.Group, config web.Config, handler func(web.Config) http.Handler) error {
	if f.addr == "" {
		return nil
	}
	if f.drainDelay < 0 || f.drainTimeout <= 0 {
		return usagef("--drain-timeout must be above 0, and --drain-delay at least 0")
	}
	token, err := openSecret(config.Log, "http-token-file", f.tokenFile, "CNN_HTTP_TOKEN")
	if err != nil {
		return err
	}
	config.CurrentToken, config.Version = token, buildVersion()
	config.DrainDelay, config.DrainTimeout = f.drainDelay, f.drainTimeout
	if config.TLS, err = f.tlsConfig(config.Log); err != nil {
		return err
	}
	listener, err := web.Listen(ctx, f.addr, config)
	if errors.Is(err, web.ErrNeedsToken) {
		return usagef("--http %w; put one in $CNN_HTTP_TOKEN or --http-token-file", err)
	} else if err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	scheme := "http://"
	if config.TLS != nil {
		scheme = "https://"
	}
	config.Log.Info("listening for HTTP", "url", scheme+listener.Addr().String()+"/")
	parts.Go(func() error { return config.Serve(ctx, listener, handler(config)) })
	return nil
}

// withKafka runs a part that needs Kafka at its start. With --http it waits out an outage, which the
// probes show. Without, nothing would show it, so it fails.
func (f *httpFlags) withKafka(ctx context.Context, log *slog.Logger, part func(context.Context) error) error {
	if f.addr == "" {
		return part(ctx)
	}
	return stream.Await(ctx, log, part)
}
