package serving

import (
	"encoding/base64"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
)

var check = servetest.Check

func TestAppendJSONAgreesWithEncodingJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", `"`, `\`, "\n", "\x00", "\x7f", "é", "\xff", "<", "\u2028", " "}
	text := func() string {
		return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
	}
	for i := range 2000 {
		answer := Answer{ID: text(), Error: text()}
		if i%4 > 0 {
			answer = Answer{
				ID: text(), Model: text(), Version: text(), Label: text(), Confidence: 1 - random.Float32(),
				Abstained: i%3 == 0, Answers: i % 5, Time: time.UnixMilli(random.Int64N(1e12)).UTC(),
				Top: []infer.Class{{Label: text(), Probability: random.Float32() * 1e-30}, {Label: text()}},
			}
		}
		if i%4 > 1 {
			answer.Novelty, answer.Unfamiliar = 2-random.Float32(), new(i%4 == 2)
		}
		if i%4 > 0 && i%5 > 1 {
			answer.Labels, answer.Confidences = []string{text(), text()}[:i%3], []float32{0.5, 0.25}[:i%3]
		}
		if i%7 > 0 {
			answer.Source = Source{text(), random.Int32(), random.Int64()}
		}
		reflected, err := json.Marshal(answer)
		check(t, err)
		var got, want any
		check(t, json.Unmarshal(reflected, &want))
		if err := json.Unmarshal(answer.AppendJSON(nil), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got  %s\nwant %s", answer.AppendJSON(nil), reflected)
		}
	}
}

func TestParseRequest(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte("picture"))
	for body, want := range map[string]string{
		"picture":                                 "key header picture",
		`{"image": "` + encoded + `"}`:            "key header picture",
		`{"id": null, "image": "cGlj\ndHVyZQ=="}`: "key header picture",
		"\ufeff\r\n" + `{"id": 12, "model": "m", "image": "` + encoded + `", "more": 1}`: "12 m picture",
		`{"id": "a", "image": "/etc/hosts?"}`:                                            "a fails",
		`{"id": "a"}`:                                                                    "a fails",
		`{"id": "a", `:                                                                   "key fails",
	} {
		r := ParseRequest([]byte(body), "key", "header")
		got := r.ID + " " + r.Model + " " + string(r.Image)
		if r.Err != nil {
			got = r.ID + " fails"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
	if r := ParseRequest(nil, strings.Repeat("x", 1<<20), ""); r.Err == nil || len(r.ID) == 1<<20 {
		t.Error("a huge id was taken")
	}
}

func TestAReplacedFileIsSwappedInAndABadOneIsNot(t *testing.T) {
	path, service := filepath.Join(t.TempDir(), "m.zip"), New(Config{})
	first, second := servetest.Model(t, 1, "a", "b"), servetest.Model(t, 2, "c", "d", "e")
	check(t, first.Save(path))
	check(t, service.Load(t.Context(), "m", path, nn.Load))
	ask := func() Answer {
		answers, err := service.Answer(t.Context(), []Request{{Image: servetest.Picture(0)}})
		if err != nil || answers[0].Error != "" {
			t.Errorf("a request failed: %v, %v", answers, err)
			return Answer{}
		}
		return answers[0]
	}
	var load sync.WaitGroup
	done := make(chan struct{})
	defer load.Wait()
	defer close(done)
	load.Go(func() {
		for !t.Failed() {
			select {
			case <-done:
				return
			default:
				ask()
			}
		}
	})
	expect := func(want *nn.Model) {
		t.Helper()
		service.reloadChanged(t.Context()) // It must be seen twice unchanged.
		service.reloadChanged(t.Context())
		if got := ask(); got.Version != want.Version() || len(got.Top) != len(want.Labels) {
			t.Fatalf("got %+v, want version %s", got, want.Version())
		}
	}
	check(t, os.WriteFile(path, []byte("PK, and cut off"), 0o600))
	expect(first)
	check(t, os.Remove(path))
	expect(first)
	check(t, second.Save(path))
	expect(second)

	for _, weights := range first.Weights() {
		check(t, weights.Memset(float32(math.NaN())))
	}
	if service.Set(t.Context(), "m", first) == nil {
		t.Error("a model of NaNs was taken")
	}
	expect(second)
}
