package login

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/infer/secret"
	"github.com/cnn/cnn/internal/setting"
)

// askInterval is the least time between two requests for a token, however many connections are logging in.
const askInterval = time.Second

type token struct {
	text             string
	renewAt, expires time.Time // both past if the provider gave no lifetime
	refused          atomic.Bool
}

// tokenCache shares one token among all connections. It renews it after three quarters of its life, which
// leaves the rest for an outage of the provider.
type tokenCache struct {
	config OAuthConfig
	lock   *semaphore.Weighted // unlike a mutex, it lets a client that is closing stop waiting
	grant  clientcredentials.Config
	token  *token
	asked  time.Time
	err    error // of the last request
}

func newTokenCache(config OAuthConfig) *tokenCache {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	cache := &tokenCache{config: config, lock: semaphore.NewWeighted(1)}
	cache.grant = clientcredentials.Config{TokenURL: config.TokenURL, ClientID: config.ClientID, Scopes: strings.Fields(config.Scope)}
	if config.Audience != "" {
		cache.grant.EndpointParams = url.Values{"audience": {config.Audience}}
	}
	return cache
}

func (c *tokenCache) get(ctx context.Context) (*token, error) {
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.lock.Release(1)
	if due := c.token == nil || c.token.refused.Load() || time.Now().After(c.token.renewAt); due && time.Since(c.asked) >= askInterval {
		fresh, err := c.request(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err == nil:
			c.token = fresh
		case c.err == nil && c.token != nil:
			c.config.Log.Warn("cannot renew the token for Kafka; trying again at each login", "error", err)
		}
		c.asked, c.err = time.Now(), err
	}
	if c.err != nil && (c.token == nil || time.Now().After(c.token.expires)) {
		return nil, c.err
	}
	return c.token, nil
}

func (c *tokenCache) request(ctx context.Context) (*token, error) {
	client := &http.Client{ // A redirect could take the secret elsewhere.
		Transport:     secret.Transport(c.config.Authorities),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, client), providerTimeout)
	defer cancel()
	c.grant.ClientSecret = c.config.ClientSecret()
	began := time.Now()
	granted, err := c.grant.Token(ctx)
	if err != nil {
		return nil, fmt.Errorf("getting a token for Kafka: %w", explainGrant(err))
	}
	life := max(granted.Expiry.Sub(began), 0)
	return &token{text: granted.AccessToken, renewAt: began.Add(life / 4 * 3), expires: began.Add(life)}, nil
}

// explainGrant leaves out a reply's body, which may be a whole page, or repeat the secret.
func explainGrant(err error) error {
	endpoint := setting.Name("oauth-token-url")
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok && reply.ErrorCode != "" {
		return setting.Errorf("the identity provider refused: %.300q; check %s, the client secret, %s and %s",
			strings.TrimSpace(reply.ErrorCode+" "+reply.ErrorDescription),
			setting.Name("oauth-client-id"), setting.Name("oauth-scope"), setting.Name("oauth-audience"))
	} else if ok {
		return setting.Errorf("the identity provider answered %s; check %s and the client secret", reply.Response.Status, endpoint)
	}
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return setting.Errorf("%w; name its authority with %s", err, setting.Name("oauth-ca"))
	}
	return setting.Errorf("%w; check %s", err, endpoint)
}
