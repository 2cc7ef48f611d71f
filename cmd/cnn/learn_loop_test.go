package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/train/learn"
)

func TestTheLoopClosesOnTheEmbeddedBroker(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for some seconds")
	}
	brokers := freeAddr(t)
	startProcess(t, t.TempDir(), "broker", "--listen", brokers).await("started the")
	digits, err := sample.Digits()
	servetest.Check(t, err)
	closeTheLoop(t, brokers, digits, loopPlan{rounds: []int{500, 1500}, kills: 2, epochs: 1, accuracy: 0.9})
}

func TestApacheLoopLearnsMNIST(t *testing.T) {
	requireFullForm(t)
	if os.Getenv("CNN_DATASETS") == "" {
		t.Skip("set CNN_DATASETS to a folder with mnist/")
	}
	digits, err := data.Open(filepath.Join(os.Getenv("CNN_DATASETS"), "mnist"))
	servetest.Check(t, err)
	closeTheLoop(t, startApache(t, 1).brokers, digits, loopPlan{rounds: []int{600, 3000, 10_000}, kills: 4, epochs: 1, accuracy: 0.97})
}

type loopPlan struct {
	rounds        []int // how many of the digits have been looked at by the end of each
	kills, epochs int   // in each round
	accuracy      float64
}

// closeTheLoop streams digits in rounds to a learner that is killed again and again, beside a server
// that answers a steady flow. The nines come late, and wrong labels last.
func closeTheLoop(t *testing.T, brokers string, digits *data.Set, plan loopPlan) {
	home := t.TempDir()
	l := &loop{imageTopic: openImageTopic(t, brokers), plan: plan, home: home, dir: filepath.Join(home, "digits"), addr: freeAddr(t), random: rand.New(rand.NewPCG(1, 2))}
	l.digits, l.test = digits.Only(data.Train), digits.Only(data.Test)
	l.args = []string{"learn", "--dir", l.dir, "--from", saveFashionModel(t, home), "--epochs", fmt.Sprint(plan.epochs), "--brokers", brokers}
	server := startProcess(t, home, "serve", "--models", l.dir, "--brokers", brokers, "--http", l.addr).await("listening for HTTP")
	l.learner = startProcess(t, home, l.args...).await("msg=reading")
	stopFlow := l.flow()

	var accuracies []float64
	from, all := 0, plan.rounds[len(plan.rounds)-1]
	for _, to := range plan.rounds {
		l.round(from, to, func(digit int) (int, bool) { return digit, digit != 9 })
		accuracy, _ := l.servedAccuracy()
		from, accuracies = to, append(accuracies, accuracy)
	}
	l.round(0, all, func(digit int) (int, bool) { return digit, digit == 9 })
	accuracy, nines := l.servedAccuracy()
	if accuracies = append(accuracies, accuracy); !slices.IsSorted(accuracies) || accuracy <= plan.accuracy || nines < 0.8 {
		t.Errorf("the served accuracy went %.4f, and %.4f on nines", accuracies, nines)
	}

	before := l.best()
	l.round(0, all*3/4, func(digit int) (int, bool) { return (digit + 1) % 10, true })
	builds := l.builds()
	if last := builds[len(builds)-1]; l.best().ID != before.ID || !strings.Contains(last.Outcome, "at the last promotion") {
		t.Errorf("after wrong labels the best is %+v, and the last build %+v", l.best(), last)
	}

	stopFlow()
	l.awaitCommits()
	server.terminate()
	l.learner.terminate()
	if unanswered, repeats, _ := l.tally(); unanswered+repeats > 0 {
		t.Errorf("of %d images, %d have no answer and %d two", l.stored, unanswered, repeats)
	}
	l.checkImages(all, all*3/4)
	t.Logf("served accuracy by round %.4f, on nines %.4f; %d predictions; %d kills\n%s", accuracies, nines, l.stored, l.killed, runCLI(t, "models", "--dir", l.dir).stdout)
}

// saveFashionModel trains a backbone that has seen only clothes.
func saveFashionModel(t *testing.T, dir string) string {
	clothes, err := sample.Fashion()
	servetest.Check(t, err)
	network := nn.Sequential(nn.Conv(16, 3), nn.ReLU(), nn.MaxPool(2), nn.Conv(32, 3), nn.ReLU(), nn.MaxPool(2), nn.MaxPool(2), nn.Dense(nn.Classes))
	model, err := train.Fit(t.Context(), network, clothes, train.Epochs(2))
	servetest.Check(t, err)
	path := filepath.Join(dir, "fashion.zip")
	servetest.Check(t, model.Save(path))
	return path
}

type loop struct {
	*imageTopic
	plan            loopPlan
	home, dir, addr string
	args            []string
	digits, test    *data.Set
	learner         *process
	random          *rand.Rand
	killed          int
}

// flow asks for predictions until it is stopped.
func (l *loop) flow() (stop func()) {
	ctx, cancel := context.WithCancel(l.Context())
	var flowing sync.WaitGroup
	flowing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			l.put(10, servetest.Picture(0))
		}
	})
	return func() { cancel(); flowing.Wait() }
}

// round sends some digits and a command, kills the learner while it stores and builds, and waits for the build.
func (l *loop) round(from, to int, label func(digit int) (label int, send bool)) {
	var events []*kgo.Record
	for i := from; i < to; i++ {
		if class, send := label(l.digits.Label(i)); send {
			file, err := l.digits.Bytes(i)
			servetest.Check(l, err)
			events = append(events, &kgo.Record{Topic: stream.EventsTopic, Value: stream.Event{Labelled: stream.Labelled{Label: fmt.Sprint(class), Image: file}}.JSON()})
		}
	}
	servetest.Check(l, l.client.ProduceSync(l.Context(), events...).FirstErr())
	command := func() {
		runCLI(l.T, "send", "--brokers", strings.Join(l.brokers, ","), "--command", "build").expect(l.T, exitDone)
	}
	for kill := range l.plan.kills {
		if kill >= l.plan.kills/2 {
			command()
			l.learner.await("features are ready")
		}
		time.Sleep(time.Duration(l.random.IntN(100+(to-from)/10)) * time.Millisecond)
		l.learner.kill()
		l.checkModels()
		l.learner, l.killed = startProcess(l.T, l.home, l.args...).await("msg=reading"), l.killed+1
	}
	servetest.Eventually(l, "no build is wanted", func() bool { return l.pendingRequests() == 0 })
}

func (l *loop) pendingRequests() (count int) {
	db, err := sql.Open("sqlite", filepath.Join(l.dir, "learn.db")+"?_pragma=busy_timeout(30000)")
	servetest.Check(l, err)
	defer func() { _ = db.Close() }()
	servetest.Check(l, db.QueryRowContext(l.Context(), "SELECT COUNT(*) FROM requests").Scan(&count))
	return count
}

// checkModels loads every zip, and whatever the pointer names.
func (l *loop) checkModels() {
	pointer, err := infer.ReadPointer(l.dir)
	servetest.Check(l, err)
	paths, _ := filepath.Glob(infer.BuildPath(l.dir, "*"))
	for _, id := range pointer.Builds {
		paths = append(paths, infer.BuildPath(l.dir, id))
	}
	for _, path := range paths {
		_, err := nn.Load(path)
		servetest.Check(l, err)
	}
}

// checkImages expects each digit that was sent, whole, once, and under the label that it was given last.
func (l *loop) checkImages(sent, mislabelled int) {
	want := map[string]string{}
	for i := range sent {
		file, err := l.digits.Bytes(i)
		servetest.Check(l, err)
		if want[string(file)] = fmt.Sprint(l.digits.Label(i)); i < mislabelled {
			want[string(file)] = fmt.Sprint((l.digits.Label(i) + 1) % 10)
		}
	}
	paths, _ := filepath.Glob(filepath.Join(l.dir, "images", "*", "*"))
	for _, path := range paths {
		if file, err := os.ReadFile(path); err != nil || want[string(file)] != filepath.Base(filepath.Dir(path)) {
			l.Fatalf("%s should be in class %q (%v)", path, want[string(file)], err)
		}
	}
	if len(paths) != len(want) {
		l.Errorf("%d of %d images are stored", len(paths), len(want))
	}
}

func (l *loop) builds() []learn.Build {
	folder, err := learn.OpenFolder(l.Context(), l.dir)
	servetest.Check(l, err)
	defer func() { _ = folder.Close() }()
	builds, err := folder.Builds(l.Context())
	servetest.Check(l, err)
	return builds
}

func (l *loop) best() learn.Build {
	builds := l.builds()
	best := slices.IndexFunc(builds, func(b learn.Build) bool { return b.Best })
	if best < 0 {
		l.Fatalf("none is best: %+v", builds)
	}
	return builds[best]
}

// servedAccuracy asks the server about the test digits, which the learner never gets.
func (l *loop) servedAccuracy() (all, nines float64) {
	ask := func(i int) (answer serving.Answer) {
		file, err := l.test.Bytes(i)
		servetest.Check(l, err)
		if status, reply := post(l.T, "http://"+l.addr+"/v1/predict", "", file); status == http.StatusOK {
			servetest.Check(l, json.Unmarshal(reply, &answer))
		}
		return answer
	}
	version := l.best().Version
	servetest.Eventually(l, "the server has the best", func() bool { return ask(0).Version == version })
	for i := range l.test.Len() {
		if digit := l.test.Label(i); ask(i).Label == fmt.Sprint(digit) {
			if all++; digit == 9 {
				nines++
			}
		}
	}
	return all / float64(l.test.Len()), nines / float64(l.test.Counts()[9])
}
