package main

import (
	"encoding/json"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

const rawRecord = "../../testdata/records/raw.bin"

// recordsRig is a cluster and a registry, and a model with its answer to rawRecord.
type recordsRig struct {
	*testing.T
	home, model, brokers, registry string
	want                           serving.Answer
	registryDown                   atomic.Bool
}

func newRecordsRig(t *testing.T) *recordsRig {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	servetest.Check(t, err)
	t.Cleanup(cluster.Close)
	registry := srfake.New()
	t.Cleanup(registry.Close)
	r := &recordsRig{T: t, home: t.TempDir(), brokers: cluster.ListenAddrs()[0], registry: registry.URL()}
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		down := r.registryDown.Load()
		if down {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return down
	})
	r.model = savePetsModel(t, r.home)
	r.want = readAnswers(t, runCLI(t, "predict", "--model", r.model, "--json", rawRecord).expect(t, exitDone).stdout)[0]
	return r
}

func (r *recordsRig) serve(flags ...string) {
	startProcess(r.T, r.home, append([]string{"serve", "--model", r.model, "--brokers", r.brokers}, flags...)...).serving()
}

func (r *recordsRig) expect(count int, answers []serving.Answer) {
	r.Helper()
	for _, got := range answers {
		if got.Label != r.want.Label || math.Abs(float64(got.Confidence-r.want.Confidence)) > 1e-5 {
			r.Errorf("got %+v, want %+v", got, r.want)
		}
	}
	if len(answers) != count {
		r.Errorf("%d answers to %d records", len(answers), count)
	}
}

func TestEveryConventionAndAKeyGetTheRawImagesAnswer(t *testing.T) {
	r := newRecordsRig(t)
	r.serve("--images-from", filepath.Dir(rawRecord))
	topic := openImageTopic(t, r.brokers)
	files, _ := filepath.Glob("../../testdata/records/*.bin")
	for _, file := range files {
		value, err := os.ReadFile(file)
		servetest.Check(t, err)
		topic.put(1, value)
	}
	topic.put(1, []byte(`{"key": "raw.bin"}`))
	servetest.Eventually(t, "every record is committed", func() bool { return topic.committed() == topic.stored })
	var lines strings.Builder
	for _, record := range servetest.ReadAll(t, topic.brokers, stream.PredictionsTopic) {
		lines.WriteString(string(record.Value) + "\n")
	}
	r.expect(9, readAnswers(t, lines.String()))
}

func TestSendAndStatsReadPredictionsWithASchema(t *testing.T) {
	for _, format := range []string{"avro", "protobuf", "json"} {
		t.Run(format, func(t *testing.T) {
			r := newRecordsRig(t)
			r.serve("--schema-registry", r.registry, "--out-schema", format)
			reader := []string{"--brokers", r.brokers, "--json"}
			if format != "json" {
				reader = append(reader, "--schema-registry", r.registry)
			}
			r.expect(1, readAnswers(t, runCLI(t, append([]string{"send", "--wait", rawRecord}, reader...)...).expect(t, exitDone).stdout))
			label, _ := json.Marshal(r.want.Label)
			r.registryDown.Store(true)
			stats := startProcess(t, r.home, append([]string{"stats", "--min-count", "1"}, reader...)...)
			if format != "json" { // It waits, and passes over nothing.
				stats.await("answers 503")
				r.registryDown.Store(false)
			}
			stats.await(`"label":` + string(label))
		})
	}
}

func TestConfluentsSerialisersAreAnsweredAndItsDeserialisersReadUs(t *testing.T) {
	python := os.Getenv("CNN_PYTHON")
	if python == "" {
		t.Skip("needs CNN_PYTHON with confluent-kafka")
	}
	r := newRecordsRig(t)
	if url := os.Getenv("CNN_REGISTRY"); url != "" {
		r.registry = url
	}
	for _, format := range []string{"avro", "protobuf", "json"} {
		r.serve("--schema-registry", r.registry, "--out-schema", format, "--out-topic", format, "--group", format)
	}
	script := exec.CommandContext(t.Context(), python, "testdata/confluent_records.py", r.brokers, r.registry, rawRecord)
	script.Stderr = t.Output()
	lines, err := script.Output()
	servetest.Check(t, err)
	r.expect(12, readAnswers(t, string(lines)))
	for _, id := range []string{"avro", "bytes", "protobuf", "json"} {
		if strings.Count(string(lines), `"id": "`+id+`"`) != 3 {
			t.Errorf("%s is not answered once in each format:\n%s", id, lines)
		}
	}
}

func TestWrongRecordFlagsNameTheWayOut(t *testing.T) {
	for flags, want := range map[string]string{
		"--out-schema avro": "--out-schema needs --schema-registry",
		"--out-schema xml --schema-registry http://127.0.0.1:1": "avro, protobuf or json",
		"--schema-registry 127.0.0.1:1":                         "http://",
		"--key-field path":                                      "--key-field needs --images-from",
	} {
		got := runCLI(t, append([]string{"serve", "--model", "zoo/lenet5", "--brokers", "127.0.0.1:1"}, strings.Fields(flags)...)...)
		if !strings.Contains(got.expect(t, exitWrongUse).stderr, want) {
			t.Errorf("%s: %s", flags, got.stderr)
		}
	}
}
