package secret

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
)

// ClientTLS follows a client's TLS files, and gives the settings for one new connection. With no caFile it
// trusts the system's authorities, and with no certFile it shows no certificate.
func ClientTLS(caFile, certFile, keyFile string, log *slog.Logger) (_ func() *tls.Config, err error) {
	var authorities func() *x509.CertPool
	var pair func() *tls.Certificate
	if caFile != "" {
		if authorities, err = Authorities(caFile, log); err != nil {
			return nil, err
		}
	}
	if certFile != "" {
		if pair, err = KeyPair(certFile, keyFile, log); err != nil {
			return nil, err
		}
	}
	return func() *tls.Config {
		config := &tls.Config{MinVersion: tls.VersionTLS12}
		if authorities != nil {
			config.RootCAs = authorities()
		}
		if pair != nil {
			config.Certificates = []tls.Certificate{*pair()}
		}
		return config
	}, nil
}
