package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/cnn/cnn/infer/login"
	"github.com/cnn/cnn/infer/secret"
)

const mechanisms = "plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam"

// loginFlags say how to log in to Kafka. No secret is a flag, since ps shows those to everyone.
type loginFlags struct {
	mechanism, user, passwordFile string
	oauth                         login.OAuthConfig
	secretFile, tokenFile, caFile string
	extensions                    []string
}

func (f *loginFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.mechanism, "sasl", "", "log in by this `mechanism`: "+mechanisms)
	flags.StringVar(&f.user, "sasl-user", "", "`name` to log in with")
	flags.StringVar(&f.passwordFile, "sasl-password-file", "", "`file` that holds the password (else $CNN_SASL_PASSWORD)")
	flags.StringVar(&f.oauth.TokenURL, "oauth-token-url", "", "for oauthbearer, the `URL` of the identity provider's token endpoint")
	flags.StringVar(&f.oauth.ClientID, "oauth-client-id", "", "this client's `id` at the identity provider")
	flags.StringVar(&f.secretFile, "oauth-client-secret-file", "", "`file` that holds this client's secret (else $CNN_OAUTH_CLIENT_SECRET)")
	flags.StringVar(&f.oauth.Scope, "oauth-scope", "", "`scopes` to ask for, with spaces between")
	flags.StringVar(&f.oauth.Audience, "oauth-audience", "", "`audience` to ask for")
	flags.StringVar(&f.caFile, "oauth-ca", "", "PEM `file` of the authority that signed the identity provider's certificate")
	flags.StringVar(&f.tokenFile, "oauth-token-file", "", "in place of --oauth-token-url, a `file` whose token something else renews")
	flags.StringSliceVar(&f.extensions, "oauth-extension", nil, "`KEY=VALUE,...` to send to the broker with the token")
	cmd.MarkFlagsMutuallyExclusive("oauth-token-url", "oauth-token-file")
}

// is takes Kafka's own spellings too, such as AWS_MSK_IAM.
func (f *loginFlags) is(mechanism string) bool {
	return strings.EqualFold(strings.ReplaceAll(f.mechanism, "_", "-"), mechanism)
}

// open returns nil if there is no login.
func (f *loginFlags) open(ctx context.Context, log *slog.Logger) (sasl.Mechanism, error) {
	switch {
	case f.is("oauthbearer"):
		return f.byToken(ctx, log)
	case f.oauth.TokenURL != "" || f.tokenFile != "":
		return nil, usagef("--oauth-token-url and --oauth-token-file need --sasl oauthbearer")
	case f.is("aws-msk-iam"):
		return login.IAM(ctx)
	case f.mechanism == "" && f.passwordFile == "":
		return nil, nil
	}
	return f.byPassword(log)
}

func (f *loginFlags) byPassword(log *slog.Logger) (mechanism sasl.Mechanism, _ error) {
	password, err := openSecret(log, "sasl-password-file", f.passwordFile, "CNN_SASL_PASSWORD")
	if err != nil {
		return nil, err
	}
	forSCRAM := func(context.Context) (scram.Auth, error) { return scram.Auth{User: f.user, Pass: password()}, nil }
	switch {
	case f.is("plain"):
		mechanism = plain.Plain(func(context.Context) (plain.Auth, error) { return plain.Auth{User: f.user, Pass: password()}, nil })
	case f.is("scram-sha-256"):
		mechanism = scram.Sha256(forSCRAM)
	case f.is("scram-sha-512"):
		mechanism = scram.Sha512(forSCRAM)
	default:
		return nil, usagef("--sasl must be %s, not %q", mechanisms, f.mechanism)
	}
	if f.user == "" || password == nil {
		return nil, usagef("--sasl needs --sasl-user, and a password in $CNN_SASL_PASSWORD or --sasl-password-file")
	}
	return mechanism, nil
}

func (f *loginFlags) byToken(ctx context.Context, log *slog.Logger) (_ sasl.Mechanism, err error) {
	config := f.oauth
	config.Log, config.Extensions = log, map[string]string{}
	for _, pair := range f.extensions {
		key, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		config.Extensions[key] = value
	}
	if config.ClientSecret, err = openSecret(log, "oauth-client-secret-file", f.secretFile, "CNN_OAUTH_CLIENT_SECRET"); err != nil {
		return nil, err
	}
	if f.caFile != "" {
		if config.Authorities, err = secret.Authorities(f.caFile, log); err != nil {
			return nil, fmt.Errorf("--oauth-ca: %w", err)
		}
	}
	if f.tokenFile != "" {
		if config.Token, err = secret.Text(f.tokenFile, log); err != nil {
			return nil, fmt.Errorf("--oauth-token-file: %w", err)
		}
	} else if config.TokenURL == "" || config.ClientID == "" || config.ClientSecret == nil {
		return nil, usagef("--sasl oauthbearer needs --oauth-token-url, --oauth-client-id, and a secret in " +
			"$CNN_OAUTH_CLIENT_SECRET or --oauth-client-secret-file; or else --oauth-token-file")
	}
	if err := config.Validate(); err != nil {
		return nil, usageError{err}
	}
	return login.OAuth(ctx, config)
}
