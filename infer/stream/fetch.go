package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

const (
	// fetchers at once hide the latency of a store in the cloud, which is tens of milliseconds.
	fetchers = 32
	// fetchAttempts ride out a dropped connection or a busy moment. A longer outage ends the session.
	fetchAttempts = 3
	// An object is given up for now if it arrives more slowly than this, after a head start.
	slowestBytesPerSecond = 64 << 10
	headStart             = 10 * time.Second
)

// ImageStore holds the images that records name by key. Package store has one for folders and S3.
type ImageStore interface {
	// Open gives an object and its size in bytes, and is called concurrently. An [infer.ImageError] becomes
	// the record's answer. After any other error the record is tried again, for as long as it takes. After
	// [serving.ErrKeyDenied], the topic's newest keys are opened first.
	Open(ctx context.Context, key string) (object io.ReadCloser, size int64, err error)
}

func hasKey(request serving.Request) bool { return request.Key != "" && request.Err == nil }

// fetched is a request with its image, or the store's failure.
type fetched struct {
	serving.Request
	index    int
	reserved int64 // bytes
	failure  error
}

// fetcher reads one batch's images ahead of the network, as far as its memory allows.
type fetcher struct {
	store  ImageStore
	bytes  int64
	memory *semaphore.Weighted
}

func newFetcher(store ImageStore, bytes int64) *fetcher {
	return &fetcher{store, bytes, semaphore.NewWeighted(bytes)}
}

// answer classifies whatever has arrived while the rest is fetched, and so waits for no slow object.
// It returns all the answers at once and in order: no transaction must be open while a store hangs.
func (f *fetcher) answer(ctx context.Context, service *serving.Service, requests []serving.Request) (answers []serving.Answer, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	arrivals := make(chan fetched, len(requests))
	var claimed atomic.Int64
	for range min(fetchers, len(requests)) {
		workers.Go(func() {
			for i := int(claimed.Add(1) - 1); i < len(requests); i = int(claimed.Add(1) - 1) {
				arrivals <- f.fetch(ctx, fetched{Request: requests[i], index: i})
			}
		})
	}
	for left := len(requests); left > 0; {
		part := []fetched{<-arrivals}
		// Half of the memory stays with the fetchers, or they and the network would take turns.
		for bytes := part[0].reserved; len(arrivals) > 0 && bytes < f.bytes/2; bytes += part[len(part)-1].reserved {
			part = append(part, <-arrivals)
		}
		more, err := f.answerPart(ctx, service, part)
		if err != nil {
			return nil, err
		}
		answers, left = append(answers, more...), left-len(part)
	}
	slices.SortStableFunc(answers, func(a, b serving.Answer) int { return cmp.Compare(a.Request, b.Request) })
	return answers, nil
}

// answerPart classifies some arrivals, and gives their memory back.
func (f *fetcher) answerPart(ctx context.Context, service *serving.Service, part []fetched) ([]serving.Answer, error) {
	requests, reserved := make([]serving.Request, len(part)), int64(0)
	for i, arrival := range part {
		if arrival.failure != nil {
			return nil, fmt.Errorf("waiting for the store of images: %w", arrival.failure)
		}
		requests[i], reserved = arrival.Request, reserved+arrival.reserved
	}
	defer f.memory.Release(reserved)
	answers, err := service.Answer(ctx, requests)
	for i := range answers {
		answers[i].Request = part[answers[i].Request].index
	}
	return answers, err
}

func (f *fetcher) fetch(ctx context.Context, r fetched) fetched {
	if r.failure = ctx.Err(); r.failure != nil || !hasKey(r.Request) {
		return r
	}
	for attempt := 1; ; attempt++ {
		r.Image, r.reserved, r.failure = f.read(ctx, r.Key)
		if isRecordsFault(r.failure) {
			r.Err, r.failure = r.failure, nil
		}
		if r.failure == nil || attempt == fetchAttempts || !kafka.Pause(ctx, time.Duration(attempt)*100*time.Millisecond) {
			return r
		}
	}
}

// read waits until there is memory for an object. One that is larger than all of it comes by itself.
func (f *fetcher) read(ctx context.Context, key string) (image []byte, reserved int64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	object, size, err := f.store.Open(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	defer object.Close()
	if size > limit.ImageBytes {
		return nil, 0, infer.ImageError{Err: limit.ErrImageBytes}
	}
	reserved = min(size, f.bytes)
	if err := f.memory.Acquire(ctx, reserved); err != nil {
		return nil, 0, err
	}
	allowed := headStart + time.Duration(size/slowestBytesPerSecond)*time.Second
	defer time.AfterFunc(allowed, func() { cancel(fmt.Errorf("it did not arrive within %s", allowed)) }).Stop()
	image = make([]byte, size)
	if _, err := io.ReadFull(object, image); err != nil {
		f.memory.Release(reserved)
		return nil, 0, fmt.Errorf("reading %.200q: %w", key, err)
	}
	return image, reserved, nil
}

// isRecordsFault tells an error that is a record's answer from an outage of the store or the registry.
func isRecordsFault(err error) bool {
	_, is := errors.AsType[infer.ImageError](err)
	return is
}
