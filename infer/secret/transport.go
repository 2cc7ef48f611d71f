package secret

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
)

// Transport is an HTTP transport for occasional requests. Each has a connection of its own, which trusts the
// authorities as they are then, or the system's if it is nil. It honours $HTTPS_PROXY.
type Transport func() *x509.CertPool

// RoundTrip implements [http.RoundTripper].
func (authorities Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if authorities != nil {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: authorities()}
	}
	return transport.RoundTrip(request)
}
