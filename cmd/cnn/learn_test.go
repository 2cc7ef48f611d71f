package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

func TestLearningCommandsRefuseWrongUse(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "never made")
	for want, flags := range map[string][]string{
		`no kind "svm"`: {"--kinds", "linear,svm"}, "--metric": {"--metric", "auc"}, "hold out": {"--val", "1"}, "above 0": {"--keep", "0"},
		"schedule": {"--schedule", "nightly"}, "not among": {"--kinds", "mlp", "--schedule", "cnn=@daily"}, "epochs": {"--epochs", "x"},
	} {
		runCLI(t, append([]string{"learn", "--dir", dir}, flags...)...).expect(t, exitWrongUse, want)
	}
	runCLI(t, "send", "--command", "biuld").expect(t, exitWrongUse, "build_linear")
	runCLI(t, "send", "--command", "build", "cat.jpg").expect(t, exitWrongUse, "no files")
	runCLI(t, "send", "--label", " ", "cat.jpg").expect(t, exitWrongUse, "empty")
	runCLI(t, "send", "--label", "cat", "--wait", "cat.jpg").expect(t, exitWrongUse, "wait")
	runCLI(t, "serve", "--model", "a.zip", "--models", dir).expect(t, exitWrongUse, "models")
	runCLI(t, "models", "--dir", dir).expect(t, exitFailure, "cnn learn")
}

// post returns the status and the body of the reply.
func post(t *testing.T, url, token string, body []byte) (int, []byte) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	servetest.Check(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	servetest.Check(t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	servetest.Check(t, err)
	return response.StatusCode, reply
}

func TestEventsComeFromSendAndOverHTTP(t *testing.T) {
	t.Parallel()
	home, brokers, addr := t.TempDir(), freeAddr(t), freeAddr(t)
	dir, model, token, picture := filepath.Join(home, "pets"), savePetsModel(t, home), filepath.Join(home, "token"), filepath.Join(home, "a.png")
	servetest.Check(t, os.WriteFile(token, []byte("secret\n"), 0o600))
	servetest.Check(t, os.WriteFile(picture, servetest.Picture(1), 0o600))
	startProcess(t, home, "broker", "--listen", brokers).await("started the")
	args := []string{"learn", "--dir", dir, "--baseline", model, "--brokers", brokers}
	learner := startProcess(t, home, append(args, "--http", addr, "--http-token-file", token)...).await("msg=reading")
	runCLI(t, args...).expect(t, exitFailure, "another learner is using")

	event := stream.Event{Labelled: stream.Labelled{Label: "../dog", Image: servetest.Picture(2)}}.JSON()
	for _, call := range []struct {
		token  string
		body   []byte
		status int
	}{{"guess", event, http.StatusUnauthorized}, {"secret", event[:50], http.StatusBadRequest}, {"secret", event, http.StatusAccepted}} {
		if status, reply := post(t, "http://"+addr+"/v1/events", call.token, call.body); status != call.status {
			t.Errorf("got %d %s, want %d", status, reply, call.status)
		}
	}
	runCLI(t, "send", "--brokers", brokers, "--label", "cta", picture).expect(t, exitDone, "Images sent: 1")
	runCLI(t, "send", "--brokers", brokers, "--command", "build_tree").expect(t, exitDone, "Commands sent: 1")
	learner.await("finished building")
	runCLI(t, "models", "--dir", dir).expect(t, exitDone, "the baseline", "failed: two classes", `"cta" is waiting`, `"../dog" is waiting`)

	line, _, _ := strings.Cut(runCLI(t, "models", "--dir", dir, "--json").stdout, "\n")
	var first struct{ ID, Kind string }
	servetest.Check(t, json.Unmarshal([]byte(line), &first))
	runCLI(t, "models", "--dir", dir, "--pin", first.ID[:6]).expect(t, exitDone, "best, pinned")
	runCLI(t, "models", "--dir", dir, "--rollback").expect(t, exitFailure, "no earlier best")
	learner.terminate()
}
