package login

import (
	"context"
	"crypto/x509"
	"log/slog"
	"net/url"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"github.com/cnn/cnn/internal/setting"
)

// OAuthConfig says where tokens come from: an identity provider at TokenURL, or Token.
type OAuthConfig struct {
	TokenURL     string // the provider's token endpoint, for the client credentials grant
	ClientID     string
	ClientSecret func() string
	Scope        string                // if the provider wants any, with spaces between
	Audience     string                // likewise
	Authorities  func() *x509.CertPool // trusted for TokenURL; the system's if nil

	Token func() string // in place of all the above, a token that something else renews

	Extensions map[string]string // for the broker, such as Confluent Cloud's logicalCluster
	Log        *slog.Logger      // silent if nil
}

// What Kafka takes of RFC 7628's keys and values.
var extensionKey, extensionValue = regexp.MustCompile(`^[A-Za-z]+$`), regexp.MustCompile(`^[ -~]+$`)

// Validate reports the first setting that is missing or malformed.
func (c OAuthConfig) Validate() error {
	for key, value := range c.Extensions {
		if !extensionKey.MatchString(key) || key == "auth" || !extensionValue.MatchString(value) {
			return setting.Invalid("oauth-extension", key, "give KEY=VALUE, with a key of letters other than auth, and a value in ASCII")
		}
	}
	if c.Token != nil {
		return nil
	}
	if address, err := url.Parse(c.TokenURL); err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return setting.Errorf("%s must be the https:// address of the identity provider's token endpoint", setting.Name("oauth-token-url"))
	}
	if c.ClientID == "" || c.ClientSecret == nil {
		return setting.Errorf("%s needs %s and a client secret", setting.Name("oauth-token-url"), setting.Name("oauth-client-id"))
	}
	return nil
}

// OAuth logs in by OAUTHBEARER.
func OAuth(ctx context.Context, config OAuthConfig) (sasl.Mechanism, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if config.Token != nil {
		return oauth.Oauth(func(context.Context) (oauth.Auth, error) {
			return oauth.Auth{Token: strings.TrimSpace(config.Token()), Extensions: config.Extensions}, nil
		}), nil
	}
	tokens := newTokenCache(config)
	if _, err := tokens.get(ctx); err != nil {
		return nil, err
	}
	return bearer{tokens, config.Extensions}, nil
}

type bearer struct {
	tokens     *tokenCache
	extensions map[string]string
}

func (bearer) Name() string { return "OAUTHBEARER" }

func (b bearer) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	token, err := b.tokens.get(ctx)
	if err != nil {
		return nil, nil, providerError(err.Error())
	}
	session, message, err := oauth.Auth{Token: token.text, Extensions: b.extensions}.AsMechanism().Authenticate(ctx, host)
	return bearerSession{session, token}, message, err
}

// bearerSession notes a refusal, so that a revoked token is not offered until it expires.
type bearerSession struct {
	sasl.Session
	token *token
}

func (s bearerSession) Challenge(message []byte) (bool, []byte, error) {
	if len(message) > 0 { // The broker sends a challenge only to give an error.
		s.token.refused.Store(true)
	}
	return s.Session.Challenge(message)
}
