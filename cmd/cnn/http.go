package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/secret"
	"github.com/cnn/cnn/infer/web"
)

// httpFlags say where a command listens, and who may call it.
type httpFlags struct{ addr, tokenFile, certFile, keyFile string }

func (f *httpFlags) register(cmd *cobra.Command, purpose string) {
	cmd.Flags().StringVar(&f.addr, "http", "", purpose+" on `[HOST]:PORT`; on loopback if there is no host")
	cmd.Flags().StringVar(&f.tokenFile, "http-token-file", "", "`file` that holds the token for HTTP (else $CNN_HTTP_TOKEN); needed off loopback")
	cmd.Flags().StringVar(&f.certFile, "http-tls-cert", "", "speak HTTPS, with the certificate and its chain in this PEM `file`")
	cmd.Flags().StringVar(&f.keyFile, "http-tls-key", "", "PEM `file` of that certificate's key")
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
func (f *httpFlags) start(ctx context.Context, parts *errgroup.Group, log *slog.Logger, ready func() error, handler func(web.Config) http.Handler) error {
	if f.addr == "" {
		return nil
	}
	token, err := openSecret(log, "http-token-file", f.tokenFile, "CNN_HTTP_TOKEN")
	if err != nil {
		return err
	}
	config := web.Config{CurrentToken: token, Ready: ready, Version: buildVersion()}
	if config.TLS, err = f.tlsConfig(log); err != nil {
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
	log.Info("listening for HTTP", "url", scheme+listener.Addr().String()+"/")
	parts.Go(func() error { return web.Serve(ctx, listener, handler(config)) })
	return nil
}
