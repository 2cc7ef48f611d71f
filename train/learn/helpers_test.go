package learn

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/internal/setting"
)

var check = servetest.Check

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(setting.WithFlags(err), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// stripe draws noise with a bright row, which is what a class is known by.
func stripe(row, seed int) []byte {
	random, picture := rand.New(rand.NewPCG(uint64(seed), uint64(row))), image.NewGray(image.Rect(0, 0, 8, 8))
	for i := range picture.Pix {
		if picture.Pix[i] = uint8(random.IntN(100)); i/8 == row {
			picture.Pix[i] += 150
		}
	}
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}

func arrival(label string, image []byte, at time.Time) stream.Arrival {
	return stream.Arrival{Labelled: stream.Labelled{Label: label, Image: image}, Time: at}
}

// openLearner gives a learner whose backbone is untrained.
func openLearner(t testing.TB, config Config) *Learner {
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	config.From = servetest.Model(t, 1, "x", "y")
	learner, err := Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { _ = learner.Close() })
	return learner
}

// teach stores a row's first count pictures under a label.
func teach(t *testing.T, l *Learner, label string, row, count int) {
	teachAt(t, l, label, row, count, time.Now())
}

func teachAt(t *testing.T, l *Learner, label string, row, count int, at time.Time) {
	var images []stream.Arrival
	for seed := range count {
		images = append(images, arrival(label, stripe(row, seed), at))
	}
	must(l.Store(t.Context(), images))
}

// build makes one candidate and returns its row.
func build(t *testing.T, l *Learner, kind Kind) Build {
	t.Helper()
	check(t, l.Build(t.Context(), kind))
	builds := must(l.folder.Builds(t.Context()))
	return builds[len(builds)-1]
}

func wantOutcome(t *testing.T, b Build, text string) Build {
	t.Helper()
	if !strings.Contains(b.Outcome, text) || b.Best != (b.Outcome == "promoted") {
		t.Fatalf("the %s's outcome is %q (best: %v), want %q", b.Kind, b.Outcome, b.Best, text)
	}
	return b
}

func best(t *testing.T, l *Learner) Build {
	builds := must(l.folder.Builds(t.Context()))
	return builds[slices.IndexFunc(builds, func(b Build) bool { return b.Best })]
}

func startBroker(t testing.TB) stream.Cluster {
	embedded, err := broker.Start(t.Context(), broker.Config{Addr: "127.0.0.1:0", Dir: t.TempDir()})
	check(t, err)
	t.Cleanup(func() { check(t, embedded.Close()) })
	return stream.Cluster{Brokers: []string{embedded.Addr()}}
}
