package stream

import (
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/servetest"
)

// pollAll makes one batch of all records, where the size of a running server's would depend on its speed.
func (r *rig) pollAll(server *Server) (*session, kgo.Fetches) {
	session, err := server.openSession(r.Context())
	check(r, err)
	r.Cleanup(session.close)
	var fetches kgo.Fetches
	for fetches.NumRecords() < r.stored {
		fetches = append(fetches, session.client.PollFetches(r.Context())...)
		check(r, fetches.Err())
	}
	return session, fetches
}

// stopped is a server that has made its topics, and reads nothing.
func (r *rig) stopped() *Server {
	server := r.start(Config{}, serving.Config{})
	servetest.Eventually(r, "the server is ready", func() bool { return server.Ready() == nil })
	check(r, server.stop())
	return server.Server
}

func TestABatchOfSeveralPartsIsOneTransaction(t *testing.T) {
	r := newRig(t)
	server := r.stopped()
	r.putPictures(2*partSize + 1)
	var ends atomic.Int32
	r.kafka.ControlKey(kmsg.EndTxn.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		ends.Add(1)
		return nil, nil, false
	})
	session, fetches := r.pollAll(server)
	check(t, server.answer(t.Context(), session, fetches, new(batch)))
	r.expectOnceInOrder()
	for _, answer := range r.answers(PredictionsTopic) {
		if want := strconv.Itoa(3*int(answer.Source.Offset) + int(answer.Source.Partition)); answer.ID != want {
			t.Fatalf("the answer to image %s has the id %s", want, answer.ID)
		}
	}
	if ends.Load() != 1 {
		t.Errorf("%d transactions", ends.Load())
	}
}

func TestAPartThatFailsTakesBackThoseBeforeIt(t *testing.T) {
	r := newRig(t)
	server := r.stopped()
	r.putPictures(partSize + 10)
	session, fetches := r.pollAll(server)
	fetches.Records()[r.stored-1].Value = []byte("no image") // So only the last part writes to the errors topic.
	r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: server.config.Topics.Errors, Err: kerr.UnknownServerError})
	if err := server.answer(t.Context(), session, fetches, new(batch)); err == nil || testutil.ToFloat64(server.metrics.retried) != 1 {
		t.Fatalf("the fault did not bite: %v", err)
	}
	session.close()
	r.start(Config{}, serving.Config{})
	r.expectOnceInOrder()
}
