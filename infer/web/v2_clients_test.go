package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/nn"
)

// The model's input has three different sides, so a tensor that is read in the wrong order shows.
func TestPythonClients(t *testing.T) {
	python := expect.Env(t, "CNN_CLIENTS_PYTHON")
	pre := data.Preprocess{Height: 6, Width: 10, Channels: 3, Mean: []float32{0.4, 0.5, 0.6}, Std: []float32{0.2, 0.3, 0.25}}
	model, err := nn.Build(nn.Sequential(nn.Conv(4, 3), nn.ReLU(), nn.Dense(3)), pre, []string{"chat", "猫", "émeu"}, nn.Seed(1))
	check(t, err)
	model.Temperature = 0.2
	predictor, err := infer.New(model)
	check(t, err)

	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	write := func(name string, content []byte) { check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600)) }
	var labels []string
	var probabilities [][]float32
	for i := range 5 {
		picture := image.NewRGBA(image.Rect(0, 0, pre.Width, pre.Height))
		_, _ = random.Read(picture.Pix)
		for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
			picture.Pix[alpha] = 255
		}
		var file bytes.Buffer
		check(t, png.Encode(&file, picture))
		write(fmt.Sprint(i, ".png"), file.Bytes())
		prediction, err := predictor.Predict(t.Context(), file.Bytes())
		check(t, err)
		labels, probabilities = append(labels, prediction.Label), append(probabilities, prediction.Probabilities)
	}
	expected, err := json.Marshal(map[string]any{"version": model.Version(), "labels": labels, "probabilities": probabilities})
	check(t, err)
	write("expected.json", expected)

	lender := httptest.NewTLSServer(nil) // Its certificate is for 127.0.0.1, and signs itself.
	lender.Close()
	write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	config := Config{Token: "secret", TLS: &tls.Config{Certificates: lender.TLS.Certificates}}
	service := serving.New(serving.Config{})
	check(t, service.Set(t.Context(), "my pets", model))
	listener, err := Listen(t.Context(), ":0", config)
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- Serve(ctx, listener, Handler(service, config)) }()

	if output, err := exec.CommandContext(ctx, python, "testdata/clients.py", listener.Addr().String(), dir).CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
	stop()
	check(t, <-served)
}
