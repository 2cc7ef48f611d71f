package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/internal/servetest"
)

// loginBroker takes the logins that accept passes, for a second and a half. Clients that try none get in too.
func loginBroker(t *testing.T, mechanism string, accept func(message string) bool, options ...kfake.Opt) string {
	kafka, err := kfake.NewCluster(append(options, kfake.NumBrokers(1))...)
	servetest.Check(t, err)
	t.Cleanup(kafka.Close)
	kafka.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		switch response := request.ResponseKind().(type) {
		case *kmsg.SASLHandshakeResponse:
			if request.(*kmsg.SASLHandshakeRequest).Mechanism != mechanism {
				response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
			}
			return response, nil, true
		case *kmsg.SASLAuthenticateResponse:
			if response.SessionLifetimeMillis = 1500; !accept(string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)) {
				response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			} else if mechanism == "AWS_MSK_IAM" {
				response.SASLAuthBytes = []byte(`{"version":"2020_10_22","request-id":"1"}`)
			}
			return response, nil, true
		}
		return nil, nil, false
	})
	return kafka.ListenAddrs()[0]
}

func TestAServerTakesReplacedSecretsWithoutARestart(t *testing.T) {
	t.Parallel()
	var password atomic.Value
	password.Store("old")
	brokers := loginBroker(t, "PLAIN", func(message string) bool { return message == fmt.Sprint("\x00cnn\x00", password.Load()) })
	home, secrets, addr := t.TempDir(), t.TempDir(), freeAddr(t)
	servetest.Mount(t, secrets, map[string]string{"password": "old", "token": "old"})
	server := startProcess(t, home, "serve", "--model", savePetsModel(t, home), "--brokers", brokers, "--sasl", "plain", "--sasl-user", "cnn",
		"--sasl-password-file", filepath.Join(secrets, "password"), "--http", addr, "--http-token-file", filepath.Join(secrets, "token")).serving()
	statuses := func() (byToken [2]int) {
		for i, token := range []string{"old", "new"} {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+"/v1/models", nil)
			servetest.Check(t, err)
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := http.DefaultClient.Do(request)
			servetest.Check(t, err)
			byToken[i] = response.StatusCode
			_ = response.Body.Close()
		}
		return byToken
	}
	if got := statuses(); got != [2]int{http.StatusOK, http.StatusUnauthorized} {
		t.Errorf("the old and new tokens get %v", got)
	}

	password.Store("new") // The cluster is first, as a rotation may have it.
	server.await("starting again")
	topic := openImageTopic(t, brokers)
	topic.put(20, servetest.Picture(0))
	servetest.Mount(t, secrets, map[string]string{"password": "new\n", "token": "new \n"})
	topic.awaitCommits()
	servetest.Eventually(t, "only the new token works", func() bool { return statuses() == [2]int{http.StatusUnauthorized, http.StatusOK} })
	server.terminate()
	if unanswered, repeats, _ := topic.tally(); unanswered != 0 || repeats != 0 {
		t.Errorf("%d images have no answer, and %d answers are repeats", unanswered, repeats)
	}
}

// mutualTLS mounts a new certificate in dir, and gives the settings of a server that has it and trusts no other.
func mutualTLS(t *testing.T, dir string) *tls.Config {
	cert, key := servetest.Certificate(t, "both ends")
	servetest.Mount(t, dir, map[string]string{"cert": cert, "key": key})
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	servetest.Check(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(pair.Leaf)
	return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert}
}

func TestAServerTakesReplacedCertificatesWithoutARestart(t *testing.T) {
	t.Parallel()
	home, secrets := t.TempDir(), t.TempDir()
	cert, key := filepath.Join(secrets, "cert"), filepath.Join(secrets, "key")
	old, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.TLS(mutualTLS(t, secrets)))
	servetest.Check(t, err)
	addr := old.ListenAddrs()[0]
	flags := []string{"--brokers", addr, "--tls-ca", cert, "--tls-cert", cert, "--tls-key", key}
	startProcess(t, home, append([]string{"serve", "--model", savePetsModel(t, home)}, flags...)...).serving()
	old.Close()
	renewed, err := kfake.NewCluster(kfake.Ports(int(netip.MustParseAddrPort(addr).Port())), kfake.TLS(mutualTLS(t, secrets)))
	servetest.Check(t, err)
	t.Cleanup(renewed.Close)
	runCLI(t, append([]string{"send", "--wait", "--timeout", "2m", savePicture(t)}, flags...)...).expect(t, exitDone, "a.png")
}

func savePicture(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "a.png")
	servetest.Check(t, os.WriteFile(path, servetest.Picture(0), 0o600))
	return path
}

func TestSendingWithIAMOrATokenFile(t *testing.T) {
	servetest.IsolateAWS(t)
	t.Setenv("AWS_REGION", "eu-west-1")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "key")
	secrets := t.TempDir()
	server := mutualTLS(t, secrets)
	server.ClientAuth = tls.NoClientCert
	send := []string{"send", savePicture(t), "--sasl", "AWS_MSK_IAM", "--brokers", loginBroker(t, "AWS_MSK_IAM", func(message string) bool {
		var fields map[string]string
		return json.Unmarshal([]byte(message), &fields) == nil && strings.HasPrefix(fields["x-amz-credential"], "allowed/")
	}, kfake.TLS(server))}
	t.Setenv("AWS_ACCESS_KEY_ID", "allowed")
	runCLI(t, send...).expect(t, exitFailure, "--tls-ca") // TLS is implied.
	send = append(send, "--tls-ca", filepath.Join(secrets, "cert"))
	runCLI(t, send...).expect(t, exitDone, "sent: 1")
	t.Setenv("AWS_ACCESS_KEY_ID", "other")
	runCLI(t, send...).expect(t, exitFailure, "kafka-cluster:Connect")

	servetest.Mount(t, secrets, map[string]string{"token": "abc\n"})
	brokers := loginBroker(t, "OAUTHBEARER", func(message string) bool { return message == "n,,\x01auth=Bearer abc\x01a=1\x01b=2\x01\x01" })
	runCLI(t, "send", savePicture(t), "--brokers", brokers, "--sasl", "oauthbearer", "--oauth-token-file", filepath.Join(secrets, "token"),
		"--oauth-extension", "a=1, b=2").expect(t, exitDone, "sent: 1")
}

func TestWrongSettingsForManagedKafka(t *testing.T) {
	t.Setenv("CNN_OAUTH_CLIENT_SECRET", "sesame")
	const oauth = "--sasl oauthbearer --oauth-client-id cnn --oauth-token-url "
	for _, command := range []string{"serve --model zoo/lenet5", "send --command build", "stats", "learn --dir " + t.TempDir()} {
		for flags, want := range map[string]string{
			"--sasl gssapi":                                        "aws-msk-iam",
			"--sasl oauthbearer":                                   "needs --oauth-token-url",
			"--oauth-token-url https://127.0.0.1:1/":               "need --sasl oauthbearer",
			oauth + "127.0.0.1:1/token":                            "--oauth-token-url must be",
			oauth + "https://127.0.0.1:1/ --oauth-extension lkc-1": "--oauth-extension",
			"--retention 7":                                        "30d",
			"--replication-factor -2":                              "--replication-factor",
		} {
			runCLI(t, strings.Fields(command+" --brokers 127.0.0.1:1 "+flags)...).expect(t, exitWrongUse, want)
		}
	}
}
