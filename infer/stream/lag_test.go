package stream

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/servetest"
)

// lagOf gives the number of partitions that the servers report, and the sum of their lags.
func lagOf(t testing.TB, servers ...*Server) (partitions, sum int) {
	for _, server := range servers {
		families, err := server.service.Metrics().Registry.Gather()
		check(t, err)
		for _, family := range families {
			for _, series := range family.GetMetric() {
				if family.GetName() == "cnn_lag_records" {
					partitions, sum = partitions+1, sum+int(series.GetGauge().GetValue())
				}
			}
		}
	}
	return partitions, sum
}

func (r *rig) awaitLag(partitions, sum int, servers ...*Server) {
	r.Helper()
	servetest.Eventually(r, fmt.Sprintf("%d partitions lag by %d", partitions, sum), func() bool {
		gotPartitions, gotSum := lagOf(r, servers...)
		return gotPartitions == partitions && gotSum == sum
	})
}

func TestLagGrowsWhileNothingCommits(t *testing.T) {
	r := newRig(t)
	r.putPictures(30)
	check(t, r.kafka.DeleteRecords(ImagesTopic, 0, 4))
	r.refuseProducerIDs(kerr.CoordinatorLoadInProgress)
	server := r.start(Config{}, serving.Config{})
	r.awaitLag(3, 26, server.Server)
	r.putPictures(12)
	r.awaitLag(3, 38, server.Server)
}

func TestLagIsReportedBeforeThereIsAModel(t *testing.T) {
	r := newRig(t)
	r.putPictures(7)
	service := serving.New(serving.Config{})
	server, err := NewServer(service, Config{Cluster: r.cluster, Instance: "one"})
	check(t, err)
	done := make(chan error)
	go func() { done <- server.Run(t.Context()) }()
	t.Cleanup(func() { check(t, <-done) })
	r.awaitLag(3, 7, server)
	check(t, service.Set(t.Context(), "pets", servetest.Model(t, 1, "cat", "dog")))
	r.awaitLag(3, 0, server)
}

func TestTheLagOfLostPartitionsIsDropped(t *testing.T) {
	r := newRig(t)
	r.putPictures(3)
	first := r.start(Config{}, serving.Config{})
	r.awaitCommits()
	r.awaitLag(3, 0, first.Server)
	second := r.start(Config{Instance: "two"}, serving.Config{})
	r.awaitLag(2, 0, first.Server)
	r.awaitLag(1, 0, second.Server)
}

func TestAwaitOutlastsOnlyOutages(t *testing.T) {
	t.Parallel()
	for _, refusal := range []error{kerr.SaslAuthenticationFailed, kafka.Permanent{Err: context.DeadlineExceeded}, nil} {
		failures := []error{ErrUnreachable, fmt.Errorf("half up: %w", kerr.CoordinatorNotAvailable), refusal}
		err := Await(t.Context(), nil, func(context.Context) (err error) {
			err, failures = failures[0], failures[1:]
			return err
		})
		if !errors.Is(err, refusal) || len(failures) > 0 {
			t.Errorf("got %v before %v, want %v", err, failures, refusal)
		}
	}
}
