package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

// apache is a cluster of Apache Kafka, run by scripts/kafka.sh.
type apache struct {
	t            *testing.T
	dir, brokers string
}

func startApache(t *testing.T, brokers int) *apache {
	fetched := os.Getenv("CNN_KAFKA")
	if fetched == "" {
		t.Skip("set CNN_KAFKA to a folder filled by: scripts/kafka.sh fetch FOLDER")
	}
	t.Setenv("KAFKA_LIBS", filepath.Join(fetched, "libs"))
	t.Setenv("KAFKA_PORT", cmp.Or(os.Getenv("KAFKA_PORT"), "29092"))
	kafka := &apache{t: t, dir: t.TempDir()}
	t.Cleanup(func() { kafka.script("stop", 0) })
	kafka.brokers = kafka.script("start", brokers)
	return kafka
}

func (a *apache) script(command string, number int) string {
	script := exec.CommandContext(context.WithoutCancel(a.t.Context()), "../../scripts/kafka.sh", command, a.dir, strconv.Itoa(number))
	script.Stderr = a.t.Output()
	out, err := script.Output()
	servetest.Check(a.t, err)
	return strings.TrimSpace(string(out))
}

func fullForm() bool { return os.Getenv("CNN_KAFKA_FULL") != "" }

func requireFullForm(t *testing.T) {
	if !fullForm() {
		t.Skip("set CNN_KAFKA_FULL=1 for the long tests")
	}
}

// answerThroughKills feeds three servers while killing them, calls mishap halfway, and expects
// exactly one answer to each image.
func answerThroughKills(t *testing.T, kafka *apache, images, kills int, mishap func(*imageTopic)) {
	home, topic := t.TempDir(), openImageTopic(t, kafka.brokers)
	start := func() *process {
		return startProcess(t, home, "serve", "--model", "zoo/lenet5", "--brokers", kafka.brokers)
	}
	servers := []*process{start().serving(), start().serving(), start().serving()}
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range kills {
		topic.put(images/kills, servetest.Picture(kill))
		if kill == kills/2 {
			mishap(topic)
		}
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		victim := random.IntN(len(servers))
		servers[victim].kill()
		servers[victim] = start().serving()
		topic.awaitProgress()
	}
	topic.awaitCommits()
	for _, server := range servers {
		server.terminate()
	}
	if unanswered, repeats, misordered := topic.tally(); unanswered != 0 || repeats != 0 || misordered != 0 {
		t.Errorf("of %d images, %d have no answer; %d answers are repeats and %d out of order", topic.stored, unanswered, repeats, misordered)
	}
	t.Logf("%d images, %d kills; %d answers were written and then aborted", topic.stored, kills, topic.written()-topic.stored)
}

// written counts the answers on the topic, committed or not.
func (topic *imageTopic) written() int {
	return len(servetest.ReadAll(topic, topic.brokers, stream.PredictionsTopic, kgo.FetchIsolationLevel(kgo.ReadUncommitted())))
}

func TestApacheExactlyOnceThroughKillsAndABrokerRestart(t *testing.T) {
	kafka := startApache(t, 1)
	images, kills := 12_000, 6
	if fullForm() {
		images, kills = 50_000, 25
	}
	answerThroughKills(t, kafka, images, kills, func(*imageTopic) {
		kafka.script("kill", 1)
		kafka.script("revive", 1)
	})
}

func TestApacheExactlyOnceWithALeaderKilled(t *testing.T) {
	requireFullForm(t)
	kafka := startApache(t, 3)
	answerThroughKills(t, kafka, 50_000, 20, func(topic *imageTopic) {
		// Every broker leads some partitions. The one that also coordinates the group is the worst to lose.
		coordinator := kadm.NewClient(topic.client).FindGroupCoordinators(t.Context(), stream.ServeGroup)[stream.ServeGroup]
		servetest.Check(t, coordinator.Err)
		kafka.script("kill", int(coordinator.NodeID))
	})
}

// TestApacheWithTheClientsInTheDocs runs the examples in docs/kafka.md as they stand there.
func TestApacheWithTheClientsInTheDocs(t *testing.T) {
	kafka, home := startApache(t, 1), t.TempDir()
	docs, err := os.ReadFile("../../docs/kafka.md")
	servetest.Check(t, err)
	servetest.Check(t, os.WriteFile(filepath.Join(home, "seven.png"), servetest.Picture(0), 0o600))
	startProcess(t, home, "serve", "--model", "zoo/lenet5", "--brokers", kafka.brokers).serving()
	kcat, _ := exec.LookPath("kcat")
	for _, client := range []struct{ heading, program, needs string }{{"kcat", "sh", kcat}, {"Python", os.Getenv("CNN_PYTHON"), os.Getenv("CNN_PYTHON")}} {
		t.Run(client.heading, func(t *testing.T) {
			if client.needs == "" {
				t.Skip("needs kcat on PATH, and CNN_PYTHON with confluent-kafka")
			}
			example := regexp.MustCompile("(?s)### " + client.heading + ".*?```\\w+\n(.*?)```").FindSubmatch(docs)[1]
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			program := exec.CommandContext(ctx, client.program, "-c", strings.ReplaceAll(string(example), "127.0.0.1:9092", kafka.brokers))
			program.Dir, program.WaitDelay = home, time.Second
			if out, err := program.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("seven.png")) || !bytes.Contains(out, []byte("lenet5")) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

// peakMegabytes is the most memory that the process has held so far.
func (p *process) peakMegabytes() int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	if err != nil {
		p.t.Skip("needs Linux's /proc")
	}
	kilobytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	servetest.Check(p.t, err)
	return kilobytes >> 10
}

func TestApacheMemoryIsFlatOverAMillionRecords(t *testing.T) {
	requireFullForm(t)
	kafka := startApache(t, 1)
	topic := openImageTopic(t, kafka.brokers)
	for i := range 100 {
		topic.put(10_000, servetest.Picture(i))
	}
	server := startProcess(t, t.TempDir(), "serve", "--model", "zoo/lenet5", "--brokers", kafka.brokers)
	var peaks []int
	for quarter := 1; quarter <= 4; quarter++ {
		servetest.Eventually(t, "another quarter is done", func() bool { return topic.committed() >= quarter*topic.stored/4 })
		peaks = append(peaks, server.peakMegabytes())
	}
	if t.Logf("peak MB by quarter: %v", peaks); peaks[3] > peaks[1]*5/4 {
		t.Error("memory grows")
	}
}

func TestApacheMemoryIsBoundedOnABacklogOfPhotos(t *testing.T) {
	requireFullForm(t)
	kafka := startApache(t, 1)
	topic := openImageTopic(t, kafka.brokers)
	photo, random := image.NewYCbCr(image.Rect(0, 0, 4032, 3024), image.YCbCrSubsampleRatio420), rand.New(rand.NewPCG(1, 2))
	for i := range photo.Y {
		photo.Y[i] = uint8(i%4032/20 + random.IntN(24))
	}
	var file bytes.Buffer
	servetest.Check(t, jpeg.Encode(&file, photo, &jpeg.Options{Quality: 90}))
	for range 40 {
		topic.put(10, file.Bytes())
	}
	home := t.TempDir()
	server := startProcess(t, home, "serve", "--model", savePetsModel(t, home), "--brokers", kafka.brokers)
	topic.awaitCommits()
	peak := server.peakMegabytes()
	t.Logf("%d photos of %d kB: peak %d MB", topic.stored, file.Len()>>10, peak)
	if unanswered, _, _ := topic.tally(); unanswered > 0 || peak >= 1000 {
		t.Errorf("%d unanswered, with a peak of %d MB", unanswered, peak)
	}
}

func TestApacheMemoryIsBoundedOnACompressedBacklog(t *testing.T) {
	kafka := startApache(t, 1)
	topic := openImageTopic(t, kafka.brokers)
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.brokers), kgo.DefaultProduceTopic(stream.ImagesTopic),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(90<<20), kgo.ManualFlushing())
	servetest.Check(t, err)
	defer producer.Close()
	put := func(count int, value []byte) {
		var first kgo.FirstErrPromise
		for range count {
			producer.Produce(t.Context(), &kgo.Record{Value: value}, first.Promise())
		}
		servetest.Check(t, cmp.Or(producer.Flush(t.Context()), first.Err()))
		topic.stored += count
	}
	padded := append(servetest.Picture(0), make([]byte, 1_000_000)...)
	put(1, make([]byte, 80<<20))
	for _, count := range []int{12, 48, 500, 60, 720, 240, 720} { // Batches of 1 to 60 MB, and 2.3 GB in all.
		put(count, padded)
	}
	server := startProcess(t, t.TempDir(), "serve", "--model", "zoo/lenet5", "--brokers", kafka.brokers)
	topic.awaitCommits()
	peak := server.peakMegabytes()
	answers, failures := servetest.ReadAll(t, topic.brokers, stream.PredictionsTopic), servetest.ReadAll(t, topic.brokers, "infer-errors")
	if t.Logf("peak %d MB", peak); len(answers) != 2300 || len(failures) != 1 || peak >= 600 {
		t.Errorf("%d predictions and %d errors with a peak of %d MB, want 2300 and 1 under 600", len(answers), len(failures), peak)
	}
}

func TestApacheCompactedAndDeletedTopicsStopNothing(t *testing.T) {
	kafka := startApache(t, 1)
	topic := openImageTopic(t, kafka.brokers)
	admin := kadm.NewClient(topic.client)
	_, err := admin.CreateTopic(t.Context(), 3, 1, map[string]*string{"cleanup.policy": new("compact")}, stream.PredictionsTopic)
	servetest.Check(t, err)
	startProcess(t, t.TempDir(), "serve", "--model", "zoo/lenet5", "--route", "--min-confidence", "1", "--brokers", kafka.brokers)
	answer := func() {
		for i := range 10 {
			record := &kgo.Record{Topic: stream.ImagesTopic, Value: servetest.Picture(i)}
			servetest.Check(t, topic.client.ProduceSync(t.Context(), record).FirstErr())
		}
		topic.stored += 10
		topic.awaitCommits()
	}
	expect := func(name string, want int) {
		if got := len(servetest.ReadAll(t, topic.brokers, name)); got != want {
			t.Errorf("%s has %d records, want %d", name, got, want)
		}
	}
	remove := func(name string) {
		_, err := admin.DeleteTopic(t.Context(), name)
		servetest.Check(t, err)
	}
	answer()
	class := stream.AbstainedTopic(stream.PredictionsTopic)
	remove(class)
	answer()
	expect(class, 10)
	expect(stream.PredictionsTopic, 20)

	remove(stream.ImagesTopic)
	servetest.Eventually(t, "the group's offsets are gone", func() bool { return topic.committed() == 0 })
	topic = openImageTopic(t, kafka.brokers)
	answer()
	remove(stream.PredictionsTopic)
	answer()
	expect(class, 30)
	expect(stream.PredictionsTopic, 10)
}
