package main

import (
	"context"
	"sync/atomic"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/infer/web"
	"github.com/cnn/cnn/train/learn"
)

// learning is a learner and its intake as HTTP sees them, which listens before they are open.
type learning struct {
	open    atomic.Bool // HTTP reads the others only once this is set
	learner *learn.Learner
	intake  *stream.Intake
}

func (l *learning) ready() error {
	if !l.open.Load() {
		return web.ErrStarting
	}
	return nil
}

func (l *learning) kafkaReady() error {
	if err := l.ready(); err != nil {
		return err
	}
	return l.intake.Ready()
}

func (l *learning) check(event stream.Event) error {
	if err := l.ready(); err != nil {
		return err
	}
	return l.learner.Check(event)
}

// publish is called only for an event that has passed check.
func (l *learning) publish(ctx context.Context, event stream.Event) error {
	return l.intake.Publish(ctx, event)
}

func (l *learning) close() {
	if l.intake != nil {
		l.intake.Close()
	}
	if l.learner != nil {
		_ = l.learner.Close()
	}
}
