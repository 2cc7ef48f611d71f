package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/servetest"
)

func TestDemoLearnsAndLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, variable := range []string{"TMPDIR", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(variable, dir)
	}
	var result struct{ Images, Accuracy float64 }
	servetest.Check(t, json.Unmarshal([]byte(runCLI(t, "demo", "--epochs", "3", "--json").expect(t, exitDone).stdout), &result))
	if result.Images != 1000 || result.Accuracy < 0.7 {
		t.Errorf("got %+v", result)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func readAnswers(t *testing.T, lines string) (answers []serving.Answer) {
	for line := range strings.Lines(lines) {
		var answer serving.Answer
		servetest.Check(t, json.Unmarshal([]byte(line), &answer))
		answers = append(answers, answer)
	}
	return answers
}

func TestPredictKafkaAndHTTPGiveTheSameProbabilities(t *testing.T) {
	t.Parallel()
	home, folder, kafkaAddr, httpAddr := t.TempDir(), t.TempDir(), freeAddr(t), freeAddr(t)
	digits, err := sample.Digits()
	servetest.Check(t, err)
	digits = digits.Only(data.Test)
	for i := range 333 {
		file, err := digits.Bytes(3 * i)
		servetest.Check(t, err)
		servetest.Check(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%03d.png", i)), file, 0o600))
	}
	startProcess(t, home, "serve", "--model", "zoo/lenet5", "--top", "10", "--broker-listen", kafkaAddr, "--http", httpAddr).serving()

	want := readAnswers(t, runCLI(t, "predict", "--model", "zoo/lenet5", "--top", "10", "--json", folder).expect(t, exitDone).stdout)
	var overHTTP strings.Builder
	for _, answer := range want {
		file, err := os.ReadFile(answer.ID)
		servetest.Check(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+httpAddr+"/v1/predict", bytes.NewReader(file))
		servetest.Check(t, err)
		response, err := http.DefaultClient.Do(request)
		servetest.Check(t, err)
		_, err = io.Copy(&overHTTP, response.Body)
		servetest.Check(t, errors.Join(err, response.Body.Close()))
	}
	overKafka := runCLI(t, "send", "--wait", "--json", "--brokers", kafkaAddr, folder).expect(t, exitDone).stdout
	for way, lines := range map[string]string{"Kafka": overKafka, "HTTP": overHTTP.String()} {
		got, worst := readAnswers(t, lines), 0.0
		if len(got) != 333 {
			t.Fatalf("%s gave %d answers", way, len(got))
		}
		for i := range got {
			differences := map[string]float32{}
			for rank := range 10 {
				differences[got[i].Top[rank].Label] += got[i].Top[rank].Probability
				differences[want[i].Top[rank].Label] -= want[i].Top[rank].Probability
			}
			for _, difference := range differences {
				worst = max(worst, math.Abs(float64(difference)))
			}
		}
		if t.Logf("%s differs from predict by %g at most", way, worst); worst > 1e-4 {
			t.Fail()
		}
	}

	notes := filepath.Join(home, "notes.png")
	servetest.Check(t, os.WriteFile(notes, []byte("no picture"), 0o600))
	runCLI(t, "send", "--wait", "--brokers", kafkaAddr, notes, want[0].ID).expect(t, exitFailure, notes+": ", want[0].ID+"\t"+want[0].Label)
}

func TestKafkaCommandsNameWhatIsWrong(t *testing.T) {
	t.Parallel()
	dir, closed := t.TempDir(), freeAddr(t)
	model, picture := savePetsModel(t, dir), filepath.Join(dir, "a.png")
	servetest.Check(t, os.WriteFile(picture, servetest.Picture(0), 0o600))
	serve := func(args ...string) outcome {
		return runCLI(t, append([]string{"serve", "--model", model, "--brokers", closed}, args...)...)
	}
	serve().expect(t, exitFailure, "cannot reach Kafka at "+closed)
	serve("--delivery", "twice").expect(t, exitWrongUse, "--delivery")
	serve("--min-confidence", "80").expect(t, exitWrongUse, "from 0 to 1")
	serve("--start", "soon").expect(t, exitWrongUse, "earliest")
	serve("--model", model).expect(t, exitWrongUse, `"pets" is taken`)
	serve("--model", "other=missing.zip").expect(t, exitFailure, "missing.zip")
	serve("--out-topic", "infer").expect(t, exitWrongUse, "infer")
	serve("--http", "0.0.0.0:0").expect(t, exitWrongUse, "CNN_HTTP_TOKEN")
	runCLI(t, "send", "--brokers", closed, picture).expect(t, exitFailure, closed)
	runCLI(t, "send", "--brokers", closed, filepath.Join(dir, "nowhere")).expect(t, exitFailure, "nowhere")
	runCLI(t, "stats", "--brokers", closed).expect(t, exitFailure, closed)
	runCLI(t, "stats", "--brokers", closed, "--window", "hopping").expect(t, exitWrongUse, "hop")
	runCLI(t, "stats", "--brokers", closed, "--by", "colour").expect(t, exitWrongUse, "header:NAME")
}

func TestMutualTLSAndEachLogin(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		servetest.Check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	// httptest's certificate is for 127.0.0.1 and signs itself, so it does for all three roles.
	lender := httptest.NewTLSServer(nil)
	lender.Close()
	pair := lender.TLS.Certificates[0]
	keyBytes, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	servetest.Check(t, err)
	cert := write("cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	key := write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
	picture, password, wrong := write("a.png", servetest.Picture(0)), write("password", []byte("\ufeffopen sesame\r\n")), write("wrong", []byte("open barley"))

	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			kafka, err := kfake.NewCluster(kfake.EnableSASL(), kfake.Superuser(mechanism, "cnn", "open sesame"),
				kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}))
			servetest.Check(t, err)
			defer kafka.Close()
			send := func(args ...string) outcome {
				result := runCLI(t, append([]string{"send", picture, "--brokers", kafka.ListenAddrs()[0], "--sasl", mechanism, "--sasl-user", "cnn"}, args...)...)
				if strings.Contains(result.stdout+result.stderr, "open ") {
					t.Errorf("a password was printed: %s", result.stderr)
				}
				return result
			}
			send("--tls-ca", cert, "--tls-cert", cert, "--tls-key", key, "--sasl-password-file", password).expect(t, exitDone, "sent: 1")
			send("--tls-ca", cert, "--tls-cert", cert, "--tls-key", key, "--sasl-password-file", wrong).expect(t, exitFailure, "password")
			send("--tls-ca", cert, "--sasl-password-file", password).expect(t, exitFailure)
			send("--tls", "--sasl-password-file", password).expect(t, exitFailure, "--tls-ca")
			send("--sasl-password-file", password).expect(t, exitFailure, "--tls")
		})
	}
}
