package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
)

func TestHTTPAloneNeedsNoBroker(t *testing.T) {
	t.Parallel()
	home, addr := t.TempDir(), freeAddr(t)
	model := savePetsModel(t, home)
	runCLI(t, "serve", "--model", model, "--no-kafka").expect(t, exitWrongUse, "--http")

	server := startProcess(t, home, "serve", "--model", model, "--no-kafka", "--http", addr).await("listening for HTTP")
	response, err := http.Post("http://"+addr+"/v1/predict", "image/png", bytes.NewReader(servetest.Picture(0)))
	servetest.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	var answer serving.Answer
	servetest.Check(t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Model != "pets" || answer.Label == "" {
		t.Errorf("got %+v", answer)
	}
	server.terminate()
	if made, _ := filepath.Glob(filepath.Join(home, "cnn*")); len(made) > 0 {
		t.Errorf("a broker's folder was made: %v", made)
	}
}

func TestHTTPSTakesARenewedCertificate(t *testing.T) {
	t.Parallel()
	home, addr, trusted := t.TempDir(), freeAddr(t), x509.NewCertPool()
	certFile, keyFile := filepath.Join(home, "tls.crt"), filepath.Join(home, "tls.key")
	issue := func(name string) {
		cert, key := servetest.Certificate(t, name)
		trusted.AppendCertsFromPEM([]byte(cert))
		servetest.Mount(t, home, map[string]string{"tls.crt": cert, "tls.key": key})
	}
	issue("first")
	serve := []string{"serve", "--model", savePetsModel(t, home), "--no-kafka", "--http", addr, "--http-tls-cert", certFile}
	runCLI(t, serve...).expect(t, exitWrongUse, "http-tls-key")
	runCLI(t, append(serve, "--http-tls-key", certFile)...).expect(t, exitFailure, "--http-tls-key", certFile)
	startProcess(t, home, append(serve, "--http-tls-key", keyFile)...).await("https://" + addr)

	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
	presented := func() string {
		response, err := client.Get("https://" + addr + "/v2/models/pets/ready")
		servetest.Check(t, err)
		servetest.Check(t, response.Body.Close())
		expect.Equal(t, "the status", response.StatusCode, http.StatusOK)
		return response.TLS.PeerCertificates[0].Subject.CommonName
	}
	expect.Equal(t, "the certificate", presented(), "first")
	issue("second")
	servetest.Eventually(t, "the new certificate is used", func() bool { return presented() == "second" })

	response, err := client.Get("http://" + addr + "/healthz")
	servetest.Check(t, err)
	servetest.Check(t, response.Body.Close())
	expect.Equal(t, "the status without TLS", response.StatusCode, http.StatusBadRequest)
}
