package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
)

// fetch gives a status of 0 if nothing answers.
func fetch(t *testing.T, addr, path string) (int, string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+path, nil)
	servetest.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

// awaitStatus waits until a path gives the status and each of the lines.
func awaitStatus(t *testing.T, addr, path string, status int, lines ...string) {
	t.Helper()
	for _, line := range append(lines, "") {
		servetest.Eventually(t, fmt.Sprintf("%s gives %d %s", path, status, line), func() bool {
			got, body := fetch(t, addr, path)
			return got == status && strings.Contains(body, line+"\n")
		})
	}
}

// TestAsInAPod starts the commands before Kafka, with no flags and no folder to write to but the learner's.
func TestAsInAPod(t *testing.T) {
	t.Parallel()
	home, brokers := t.TempDir(), freeAddr(t)
	model, picture := savePetsModel(t, home), filepath.Join(home, "a.png")
	servetest.Check(t, os.WriteFile(picture, servetest.Picture(1), 0o600))
	config := writeConfig(t, fmt.Sprintf("brokers: %s\npartitions: 1\nserve: {model: %q}\nstats: {size: 1000000h}\nlearn: {dir: %q, baseline: %[2]q}",
		brokers, model, filepath.Join(home, "pets")))
	addrs, pods := map[string]string{}, map[string]*process{}
	for _, command := range []string{"serve", "stats", "learn"} {
		addrs[command] = freeAddr(t)
		pods[command] = startWith(t, home, []string{
			"CNN_CONFIG=" + config, "CNN_HTTP=" + addrs[command], "CNN_LOG_FORMAT=json",
			"CNN_PORT=tcp://127.0.0.1:1", "CNN_HTTP_PORT=tcp://127.0.0.1:1", "CNN_SERVICE_HOST=127.0.0.1",
			"TMPDIR=" + picture, "HOME=" + picture, "XDG_CACHE_HOME=" + picture, // Nothing can be made in a file.
		}, command).await("waiting for Kafka")
	}
	serve, stats, learn := addrs["serve"], addrs["stats"], addrs["learn"]
	expectServing := func() {
		t.Helper()
		for _, addr := range addrs {
			awaitStatus(t, addr, "/readyz/kafka", http.StatusServiceUnavailable)
			awaitStatus(t, addr, "/healthz", http.StatusOK)
		}
		awaitStatus(t, serve, "/metrics", http.StatusOK, "cnn_kafka_up 0")
		ready, _ := fetch(t, serve, "/readyz")
		answered, _ := post(t, "http://"+serve+"/v1/predict", "", servetest.Picture(0))
		expect.Equal(t, "readiness and a call without Kafka", []int{ready, answered}, []int{http.StatusOK, http.StatusOK})
	}
	expectServing()
	status, _ := post(t, "http://"+learn+"/v1/events", "", stream.Event{Command: "build"}.JSON())
	expect.Equal(t, "an event at the start", status, http.StatusServiceUnavailable)

	port, err := strconv.Atoi(brokers[strings.LastIndex(brokers, ":")+1:])
	servetest.Check(t, err)
	kafka, err := kfake.NewCluster(kfake.Ports(port))
	servetest.Check(t, err)
	defer kafka.Close()
	for _, addr := range addrs {
		awaitStatus(t, addr, "/readyz/kafka", http.StatusOK)
	}
	runCLI(t, "send", "--config", config, "--wait", picture).expect(t, exitDone)
	runCLI(t, "send", "--config", config, "--label", "cat", picture).expect(t, exitDone)
	runCLI(t, "send", "--config", config, "--command", "build_tree").expect(t, exitDone)
	awaitStatus(t, serve, "/metrics", http.StatusOK, "cnn_kafka_up 1", `cnn_lag_records{partition="0",topic="infer"} 0`)
	awaitStatus(t, learn, "/metrics", http.StatusOK, "cnn_learn_images 1", `cnn_learn_records_total{result="taken",topic="events"} 2`,
		`cnn_learn_builds_total{kind="tree",result="failed"} 1`, `cnn_lag_records{partition="0",topic="training-data"} 0`)
	awaitStatus(t, stats, "/metrics", http.StatusOK, "cnn_stats_active 1", `cnn_stats_records_total{result="counted"} 1`)
	awaitStatus(t, stats, "/metrics", http.StatusOK, `cnn_lag_records{partition="0",topic="predictions"} 0`) // though its window is open

	kafka.Close()
	expectServing()
	finishCall := beginCall(t, serve, servetest.Picture(0))
	for _, pod := range pods {
		servetest.Check(t, pod.Process.Signal(syscall.SIGTERM))
	}
	pods["serve"].await("draining HTTP")
	expect.Equal(t, "a call that began before SIGTERM", finishCall(), http.StatusOK)
	for _, pod := range pods {
		servetest.Check(t, pod.Wait())
		jsonLog(t, pod.log())
	}
}

// beginCall returns once the server waits for the image, which finish then sends.
func beginCall(t *testing.T, addr string, image []byte) (finish func() (status int)) {
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	servetest.Check(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	replies := bufio.NewReader(connection)
	exchange := func(sent []byte) int {
		_, err := connection.Write(sent)
		servetest.Check(t, err)
		response, err := http.ReadResponse(replies, nil)
		servetest.Check(t, err)
		servetest.Check(t, response.Body.Close())
		return response.StatusCode
	}
	head := fmt.Appendf(nil, "POST /v1/predict HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", addr, len(image))
	expect.Equal(t, "the first reply", exchange(head), http.StatusContinue)
	return func() int { return exchange(image) }
}

func TestSIGTERMWhileWaitingForKafkaIsNoFailure(t *testing.T) {
	t.Parallel()
	startProcess(t, t.TempDir(), "stats", "--brokers", freeAddr(t), "--http", ":0").await("waiting for Kafka").terminate()
}
