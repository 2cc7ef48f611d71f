package login

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/internal/setting"
)

var check = servetest.Check

func fixed(text string) func() string { return func() string { return text } }

func firstMessage(t *testing.T, mechanism sasl.Mechanism, host string) string {
	t.Helper()
	_, message, err := mechanism.Authenticate(t.Context(), host)
	if err != nil {
		t.Error(err)
	}
	return string(message)
}

func TestATokenIsSharedRenewedEarlyAndOutlastsARefusingProvider(t *testing.T) {
	provider := servetest.NewIdentityProvider(t, "a+b c", time.Hour)
	provider.Start()
	synctest.Test(t, func(t *testing.T) {
		secret := "a+b c"
		mechanism, err := OAuth(t.Context(), OAuthConfig{TokenURL: provider.URL + "/token", ClientID: "cnn", ClientSecret: func() string { return secret }})
		check(t, err)
		var last string
		expect := func(after time.Duration, grants int) {
			t.Helper()
			time.Sleep(after)
			before := len(provider.Expiries())
			var connections sync.WaitGroup
			for range 8 {
				connections.Go(func() { firstMessage(t, mechanism, "") })
			}
			connections.Wait()
			message := firstMessage(t, mechanism, "")
			if got := len(provider.Expiries()) - before; got != grants || last != "" && (message != last) != (grants > 0) {
				t.Errorf("%d tokens were granted, want %d; a new one is in use: %v", got, grants, message != last)
			}
			last = message
		}
		expect(44*time.Minute, 0)
		expect(2*time.Minute, 1)

		provider.SetSecret("rotated")
		expect(59*time.Minute, 0)
		time.Sleep(2 * time.Minute)
		if _, _, err := mechanism.Authenticate(t.Context(), ""); err == nil || !strings.Contains(err.Error(), "invalid_client") {
			t.Errorf("with an expired token: %v", err)
		}
		secret = "rotated"
		expect(askInterval, 1)

		session, _, err := mechanism.Authenticate(t.Context(), "")
		check(t, err)
		_, _, err = session.Challenge([]byte(`{"status":"invalid_token"}`))
		check(t, err)
		expect(askInterval, 1)
	})
}

func TestTheMessageIsThatOfRFC7628(t *testing.T) {
	mechanism, err := OAuth(t.Context(), OAuthConfig{Token: fixed("abc "), Extensions: map[string]string{"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}})
	check(t, err)
	if got := firstMessage(t, mechanism, ""); got != "n,,\x01auth=Bearer abc\x01identityPoolId=pool-2\x01logicalCluster=lkc-1\x01\x01" {
		t.Errorf("got %q", got)
	}
	for key, value := range map[string]string{"auth": "Bearer x", "a=b": "c", "a": "b\x01c=d", "b": ""} {
		if (OAuthConfig{Token: fixed("abc"), Extensions: map[string]string{key: value}}).Validate() == nil {
			t.Errorf("the extension %q=%q was taken", key, value)
		}
	}
}

func TestAPrivateAuthorityScopeAndAudience(t *testing.T) {
	provider := servetest.NewIdentityProvider(t, "sesame", time.Hour)
	provider.Config.ErrorLog = log.New(io.Discard, "", 0)
	provider.StartTLS()
	config := OAuthConfig{TokenURL: provider.URL + "/token", ClientID: "cnn", ClientSecret: fixed("sesame"), Scope: "read write", Audience: "kafka"}
	if _, err := OAuth(t.Context(), config); err == nil || !strings.Contains(setting.WithFlags(err), "--oauth-ca") {
		t.Errorf("with an unknown authority: %v", err)
	}
	pool := x509.NewCertPool()
	pool.AddCert(provider.Certificate())
	config.Authorities = func() *x509.CertPool { return pool }
	mechanism, err := OAuth(t.Context(), config)
	check(t, err)
	claims, err := base64.RawURLEncoding.DecodeString(strings.Split(firstMessage(t, mechanism, ""), ".")[1])
	check(t, err)
	if !strings.Contains(string(claims), `"aud":"kafka"`) || !strings.Contains(string(claims), `"scope":"read write"`) {
		t.Errorf("the token has %s", claims)
	}
}

func TestABadProviderIsNamedAndTheSecretIsNot(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/echo":
			http.Error(w, "no route for "+r.PostFormValue("client_secret"), http.StatusNotFound)
		case "/page":
			fmt.Fprint(w, "<html>Sign in</html>")
		default:
			t.Errorf("the secret went to %s", r.URL)
		}
	}))
	defer provider.Close()
	for path, want := range map[string]string{"/moved": "307", "/echo": "404", "/page": "--oauth-token-url"} {
		_, err := OAuth(t.Context(), OAuthConfig{TokenURL: provider.URL + path, ClientID: "cnn", ClientSecret: fixed("sesame")})
		if err == nil || !strings.Contains(setting.WithFlags(err), want) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s gave %v", path, err)
		}
	}
}
