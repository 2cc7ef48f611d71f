package main

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/infer/serving"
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
