package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// ErrNeedsToken means that an address can be reached from other machines, and no token was set.
var ErrNeedsToken = errors.New("an address that is not loopback needs a token")

// Listen opens an address. "8080" and ":8080" mean loopback; any other host needs config's token.
func Listen(ctx context.Context, addr string, config Config) (net.Listener, error) {
	if !strings.Contains(addr, ":") {
		addr = ":" + addr
	}
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	if host = cmp.Or(host, "127.0.0.1"); !config.needsToken() && !isLoopback(host) {
		return nil, fmt.Errorf("%s: %w", addr, ErrNeedsToken)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil || config.TLS == nil {
		return listener, err
	}
	return tls.NewListener(listener, config.TLS), nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func (c Config) needsToken() bool { return c.Token != "" || c.CurrentToken != nil }

func (c Config) hasToken(r *http.Request) bool {
	token := c.Token
	if c.CurrentToken != nil {
		token = strings.TrimSpace(c.CurrentToken()) // A header cannot end in a space.
	}
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(sent)), sha256.Sum256([]byte(token)) // Hashes are all one length, so comparing them tells nothing.
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func (c Config) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.Host)
		switch {
		case c.needsToken() && !c.hasToken(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, "this server needs its token: send the header Authorization: Bearer TOKEN")
		case !c.needsToken() && !isLoopback(cmp.Or(host, r.Host)): // Another site's page may have its name resolve to loopback.
			refuse(w, http.StatusForbidden, "this server has no token, so it must be called as localhost or 127.0.0.1")
		default:
			next.ServeHTTP(w, r)
		}
	})
}
