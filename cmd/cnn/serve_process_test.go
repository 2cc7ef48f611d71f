package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
)

// TestAsProgram is not a test: it lets startProcess run the test binary as cnn.
func TestAsProgram(t *testing.T) {
	if os.Getenv("CNN_TEST_AS_PROGRAM") == "" {
		t.Skip("runs only as another test's child")
	}
	os.Args = append([]string{"cnn"}, flag.Args()...)
	main()
}

// process is cnn running as a process of its own, which can be killed.
type process struct {
	*exec.Cmd
	t       *testing.T
	logFile string
}

// startProcess runs cnn with home as its temporary and cache folders.
func startProcess(t *testing.T, home string, args ...string) *process {
	t.Helper()
	return startWith(t, home, nil, args...)
}

// startWith is startProcess with more variables, which outrank the usual ones.
func startWith(t *testing.T, home string, variables []string, args ...string) *process {
	t.Helper()
	log, err := os.CreateTemp(home, "log")
	servetest.Check(t, err)
	defer func() { _ = log.Close() }()
	p := &process{exec.CommandContext(t.Context(), os.Args[0], append([]string{"-test.run=^TestAsProgram$", "--"}, args...)...), t, log.Name()}
	p.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "CNN_BROKERS=") })
	p.Env = append(p.Env, "CNN_TEST_AS_PROGRAM=1", "TMPDIR="+home, "XDG_CACHE_HOME="+home, "HOME="+home)
	p.Env = append(p.Env, variables...)
	p.Stdout, p.Stderr = log, log
	servetest.Check(t, p.Start())
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("cnn %s:\n%s", args[0], p.log())
		}
	})
	return p
}

func (p *process) log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

func (p *process) serving() *process { return p.await("msg=serving") }

func (p *process) await(text string) *process {
	p.t.Helper()
	servetest.Eventually(p.t, "the log says "+text, func() bool {
		if strings.Contains(p.log(), "cnn "+p.Args[3]+": ") {
			p.t.Fatal("the process failed")
		}
		return strings.Contains(p.log(), text)
	})
	return p
}

func (p *process) kill() {
	if p.ProcessState != nil {
		return
	}
	_ = p.Process.Kill()
	if _ = p.Wait(); p.ProcessState.Exited() {
		p.t.Errorf("a process had ended by itself: %s", p.ProcessState)
	}
}

func (p *process) terminate() {
	p.t.Helper()
	servetest.Check(p.t, p.Process.Signal(syscall.SIGTERM))
	servetest.Check(p.t, p.Wait())
}

// givenAddrs keeps the system from offering two parallel tests one port, before the first has listened on it.
var givenAddrs sync.Map

func freeAddr(t *testing.T) string {
	for {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		servetest.Check(t, err)
		servetest.Check(t, listener.Close())
		if _, given := givenAddrs.LoadOrStore(listener.Addr().String(), true); !given {
			return listener.Addr().String()
		}
	}
}

func savePetsModel(t *testing.T, dir string) string {
	path := filepath.Join(dir, "pets.zip")
	servetest.Check(t, servetest.Model(t, 1, "cat", "dog", "emu").Save(path))
	return path
}

// imageTopic puts images on the default topic and checks their answers.
type imageTopic struct {
	*testing.T
	brokers []string
	client  *kgo.Client
	stored  int
}

func openImageTopic(t *testing.T, brokers string) *imageTopic {
	cluster := stream.Cluster{Brokers: strings.Split(brokers, ",")}
	client, err := cluster.Connect(t.Context(), kgo.DefaultProduceTopic(stream.ImagesTopic),
		kgo.ProducerBatchMaxBytes(limit.RecordBytes), kgo.ProducerBatchCompression(kgo.NoCompression()))
	servetest.Check(t, err)
	t.Cleanup(client.Close)
	servetest.Check(t, cluster.EnsureTopic(t.Context(), client, stream.ImagesTopic, stream.Images))
	return &imageTopic{T: t, brokers: cluster.Brokers, client: client}
}

// put returns once the broker has stored count copies of an image, each with an id of its own.
func (topic *imageTopic) put(count int, image []byte) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Key: fmt.Append(nil, topic.stored+i), Value: image}
	}
	servetest.Check(topic, topic.client.ProduceSync(topic.Context(), records...).FirstErr())
	topic.stored += count
}

func (topic *imageTopic) committed() int {
	return servetest.Committed(topic, topic.client, stream.ServeGroup)
}

// awaitProgress returns once a server has committed something more, or there is nothing more.
func (topic *imageTopic) awaitProgress() {
	before := topic.committed()
	servetest.Eventually(topic, "a server commits", func() bool { return topic.committed() >= min(before+1, topic.stored) })
}

func (topic *imageTopic) awaitCommits() {
	for topic.committed() < topic.stored {
		topic.awaitProgress()
	}
}

// tally counts the images that have no answer, and the answers that are repeats or out of order.
func (topic *imageTopic) tally() (unanswered, repeats, misordered int) {
	answered, last := map[string]bool{}, map[int32]int64{}
	records := servetest.ReadAll(topic, topic.brokers, stream.PredictionsTopic)
	for _, record := range records {
		var answer serving.Answer
		servetest.Check(topic, json.Unmarshal(record.Value, &answer))
		if answer.Source.Offset < last[answer.Source.Partition] {
			misordered++
		}
		answered[answer.ID], last[answer.Source.Partition] = true, answer.Source.Offset
	}
	return topic.stored - len(answered), len(records) - len(answered), misordered
}

// awaitAnswers waits for the answers themselves: the embedded broker's repairs add markers to the
// topic, after which its offsets no longer count images.
func (topic *imageTopic) awaitAnswers() {
	var unanswered, repeats int
	servetest.Eventually(topic, "every image has an answer", func() bool {
		unanswered, repeats, _ = topic.tally()
		return unanswered == 0
	})
	topic.Logf("%d images, %d answered twice", topic.stored, repeats)
}

func TestAServerOutlivesKillsOfTheBroker(t *testing.T) {
	t.Parallel()
	home, addr := t.TempDir(), freeAddr(t)
	startBroker := func() *process { return startProcess(t, home, "broker", "--listen", addr).await("started the") }
	broker := startBroker()
	server := startProcess(t, home, "serve", "--model", savePetsModel(t, home), "--brokers", addr).serving()
	topic := openImageTopic(t, addr)
	for round := range 2 {
		topic.put(3000, servetest.Picture(round))
		topic.awaitProgress()
		broker.kill()
		broker = startBroker()
	}
	topic.put(10, servetest.Picture(0))
	topic.awaitAnswers()
	server.terminate()
	broker.terminate()
}

func TestKillingServeWithItsBrokerLeavesNoImageUnanswered(t *testing.T) {
	t.Parallel()
	home, addr := t.TempDir(), freeAddr(t)
	args := []string{"serve", "--model", savePetsModel(t, home), "--broker-listen", addr}
	server := startProcess(t, home, args...).serving()
	topic := openImageTopic(t, addr)
	for round := range 6 {
		topic.put(3000, servetest.Picture(round))
		time.Sleep(time.Duration(round*round) * time.Millisecond) // Each kill lands elsewhere in a batch.
		server.kill()
		server = startProcess(t, home, args...).serving()
	}
	topic.awaitAnswers()

	second := startProcess(t, home, args...).serving() // The same command joins the first.
	second.terminate()
	server.terminate()
	if log := startProcess(t, home, args...).serving().log(); strings.Contains(log, "recovering") {
		t.Errorf("SIGTERM did not close the broker:\n%s", log)
	}
}
