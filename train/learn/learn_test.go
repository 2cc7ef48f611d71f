package learn

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/servetest"
)

// run has the learner consume until the test ends.
func run(t testing.TB, l *Learner, intake *stream.Intake) {
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := l.Run(ctx, intake); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() { stop(); running.Wait(); intake.Close() })
}

func produce(t testing.TB, cluster stream.Cluster, topic string, values ...[]byte) {
	client := must(cluster.Connect(t.Context(), kgo.DefaultProduceTopic(cluster.Prefix+topic), kgo.RecordPartitioner(kgo.RoundRobinPartitioner())))
	defer client.Close()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Value: value})
	}
	check(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func training(label string, image []byte) []byte {
	return stream.Event{Labelled: stream.Labelled{Label: label, Image: image}}.JSON()
}

func catsAndDogs() (events [][]byte) {
	for seed := range 60 {
		events = append(events, training("cat", stripe(1, seed)), training("dog", stripe(5, seed)))
	}
	return events
}

func awaitBuilds(t *testing.T, l *Learner, count int) (builds []Build) {
	servetest.Eventually(t, "the builds are done", func() bool {
		pending := must(l.folder.journal.hasRequests(t.Context()))
		builds = must(l.folder.Builds(t.Context()))
		return len(builds) >= count && !pending
	})
	return builds
}

func TestCommandsThatPileUpMakeOneBuildOfAllThatCameBefore(t *testing.T) {
	cluster, l := startBroker(t), openLearner(t, Config{Kinds: []Kind{Tree, Linear}})
	intake := must(stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: cluster}, l))
	bad := map[string][]byte{
		"not JSON": []byte("build"), "type is": []byte(`{"type":"comand"}`), `no command "build_cnn"`: stream.Event{Command: "build_cnn"}.JSON(),
		"not an image": training("cat", []byte("text")), "no label": training("", stripe(0, 0)), "control character": training("a\x00", stripe(0, 0)),
		"illegal base64": []byte(`{"type":"training","payload":{"label":"a","image":"!"}}`), "not in UTF-8": []byte("{\"type\":\"\xe9\"}"),
	}
	events := append(catsAndDogs(), nil)
	for _, event := range bad {
		events = append(events, event, stream.Event{Command: "build"}.JSON())
	}
	produce(t, cluster, stream.EventsTopic, events...)
	produce(t, cluster, stream.TrainingTopic, must(json.Marshal(map[string]any{"label": 7, "image": stripe(7, 0)})), []byte(`{"label":"a"}`))
	bad["it has no image"] = nil
	run(t, l, intake)

	builds := awaitBuilds(t, l, 2)
	if len(builds) != 2 || builds[0].TrainImages+builds[0].HeldOutImages != 120 || len(must(os.ReadDir(l.store.folder("7")))) != 1 {
		t.Errorf("the builds are %+v", builds)
	}
	refusals := servetest.ReadAll(t, cluster.Brokers, "events-errors")
	for reason := range bad {
		if len(refusals) != len(bad) || !slices.ContainsFunc(refusals, func(record *kgo.Record) bool {
			var answer serving.Answer
			return json.Unmarshal(record.Value, &answer) == nil && strings.Contains(answer.Error, reason) && answer.Source.Topic != ""
		}) {
			t.Errorf("none of %d errors says %q", len(refusals), reason)
		}
	}
	if passed := servetest.ReadAll(t, cluster.Brokers, stream.TrainingTopic); len(passed) != 122 {
		t.Errorf("the training topic has %d records", len(passed))
	}
}

func TestAQuickCorrectionOutranksWhatItCorrects(t *testing.T) {
	cluster, l := startBroker(t), openLearner(t, Config{})
	intake := must(stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: cluster}, l))
	client, now := must(cluster.Connect(t.Context(), kgo.DefaultProduceTopic(stream.EventsTopic))), time.Now()
	defer client.Close()
	for i := range 40 {
		label := fmt.Sprint("wrong", i/2)
		if i%2 == 1 {
			label = "right"
		}
		check(t, client.ProduceSync(t.Context(), &kgo.Record{Key: []byte("k"), Value: training(label, stripe(0, i/2)), Timestamp: now}).FirstErr())
	}
	run(t, l, intake)
	check(t, intake.CatchUp(t.Context()))
	if right := len(must(os.ReadDir(l.store.folder("right")))); right != 20 {
		t.Errorf("%d of 20 were corrected", right)
	}
}

func TestBuildsStartByThemselves(t *testing.T) {
	for name, config := range map[string]Config{"after": {After: 120, Kinds: []Kind{Tree}}, "schedule": {Schedules: []string{"tree=@every 1s"}}} {
		t.Run(name, func(t *testing.T) {
			cluster, l := startBroker(t), openLearner(t, config)
			intake := must(stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: cluster}, l))
			produce(t, cluster, stream.EventsTopic, catsAndDogs()...)
			run(t, l, intake)
			if b := awaitBuilds(t, l, 1)[0]; b.Kind != Tree || !b.Best {
				t.Errorf("the first build is %+v", b)
			}
		})
	}
}

func TestARequestOutlivesCrashesButNotForEver(t *testing.T) {
	for crashes, want := range map[int]string{mostAttempts - 1: "promoted", mostAttempts: "the learner died"} {
		l := openLearner(t, Config{})
		teach(t, l, "cat", 1, 60)
		teach(t, l, "dog", 5, 60)
		check(t, l.Command(t.Context(), "build_tree"))
		for range crashes {
			must(l.folder.journal.takeRequests(t.Context()))
		}
		check(t, l.Close())
		l = openLearner(t, Config{Dir: l.config.Dir})
		run(t, l, must(stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: startBroker(t)}, l)))
		wantOutcome(t, awaitBuilds(t, l, 1)[0], want)
	}
}

func TestSchedules(t *testing.T) {
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{"TZ=UTC 0 3 * * *": 15 * time.Hour, "cnn=CRON_TZ=UTC */5 * * * *": 5 * time.Minute, "mlp=@every 6h": 6 * time.Hour} {
		if got := must(parseSchedule(text, &Config{Kinds: Kinds(), offered: Kinds()})).Next(noon).Sub(noon); got != want {
			t.Errorf("%s comes after %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{"", "daily", "svm=@daily", "TZ=UTC", "cnn=TZ=UTC", "0 0 30 2 *", "* * *", "cnn="} {
		wantError(t, Config{Schedules: []string{text}}.Validate(), "schedule")
	}
}

// BenchmarkStoring times digits from the events topic, by way of the training topic, to the disk and
// the commit. It uses the cluster in $CNN_BROKERS, or else the embedded broker.
func BenchmarkStoring(b *testing.B) {
	cluster := stream.Cluster{Brokers: strings.Split(os.Getenv("CNN_BROKERS"), ",")}
	if cluster.Brokers[0] == "" {
		cluster = startBroker(b)
	}
	cluster.Prefix = fmt.Sprintf("bench%d-", time.Now().UnixNano())
	l, digits := openLearner(b, Config{}), must(sample.Digits())
	intake := must(stream.OpenIntake(b.Context(), stream.IntakeConfig{Cluster: cluster}, l))
	events := make([][]byte, b.N)
	for i := range events {
		events[i] = training(digits.Classes()[digits.Label(i%digits.Len())], marked(digits, i))
	}
	produce(b, cluster, stream.EventsTopic, events...)
	b.ResetTimer()
	run(b, l, intake)
	check(b, intake.CatchUp(b.Context()))
	b.StopTimer()
	if stored := len(must(listImages(l.config.Dir, nil))); stored != b.N {
		b.Fatalf("%d of %d digits are on disk", stored, b.N)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "digits/s")
}

// marked gives a digit with its number in a corner, so that no two are the same.
func marked(digits *data.Set, number int) []byte {
	picture := must(digits.Image(number % digits.Len()))
	binary.LittleEndian.PutUint32(imaging.Pixels(picture), uint32(number))
	var file bytes.Buffer
	_ = png.Encode(&file, picture)
	return file.Bytes()
}
