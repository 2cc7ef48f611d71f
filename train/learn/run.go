package learn

import (
	"context"
	"errors"
	"fmt"

	"github.com/robfig/cron/v3"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/stream"
)

// Check implements [stream.Sink].
func (l *Learner) Check(event stream.Event) (err error) {
	if event.Command != "" {
		_, err = l.config.kindsFor(event.Command)
	} else if _, err = CleanLabel(event.Label); err == nil {
		_, err = data.Decode(event.Image)
	}
	return err
}

// Command implements [stream.Sink].
func (l *Learner) Command(ctx context.Context, command string) error {
	kinds, err := l.config.kindsFor(command)
	if err != nil {
		return err
	}
	return l.request(ctx, kinds)
}

// Store implements [stream.Sink].
func (l *Learner) Store(ctx context.Context, images []stream.Arrival) (faults []error, err error) {
	if len(images) == 0 {
		return nil, nil
	}
	faults, changed, err := l.store.put(ctx, images)
	if l.fresh.Add(int64(changed)); l.due() {
		l.wake()
	}
	return faults, err
}

func (l *Learner) due() bool { return l.config.After > 0 && l.fresh.Load() >= int64(l.config.After) }

func (l *Learner) request(ctx context.Context, kinds []Kind) error {
	defer l.wake()
	return l.folder.journal.request(ctx, kinds)
}

func (l *Learner) wake() {
	select {
	case l.wanted <- struct{}{}:
	default:
	}
}

// Run consumes and builds until ctx ends. The intake must have the learner as its sink. A build that
// is cut short starts again on the next run.
func (l *Learner) Run(ctx context.Context, intake *stream.Intake) error {
	parts, ctx := errgroup.WithContext(ctx)
	clock := cron.New()
	for _, s := range l.schedules {
		clock.Schedule(s, cron.FuncJob(func() { l.warn(ctx, "cannot note a scheduled build", l.request(ctx, s.kinds)) }))
	}
	clock.Start()
	defer func() { <-clock.Stop().Done() }()

	parts.Go(func() error { return intake.Run(ctx) })
	parts.Go(func() error {
		for l.wake(); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-l.wanted:
				l.warn(ctx, "cannot build", l.answerRequests(ctx, intake))
			}
		}
	})
	return parts.Wait()
}

// answerRequests makes one build for all that has been asked so far.
func (l *Learner) answerRequests(ctx context.Context, intake *stream.Intake) error {
	if waiting, err := l.folder.journal.hasRequests(ctx); err != nil || !waiting && !l.due() {
		return err
	}
	// A command means the images that were sent before it, which may lie in other partitions. The
	// first wait gathers the commands that have piled up, and the second the images before the last of them.
	catchUp := func() { l.warn(ctx, "cannot tell whether every image has arrived", intake.CatchUp(ctx)) }
	if catchUp(); l.due() {
		if err := l.folder.journal.request(ctx, l.config.Kinds); err != nil {
			return err
		}
	}
	asked, err := l.folder.journal.takeRequests(ctx)
	if err != nil {
		return err
	}
	catchUp()
	var kinds []Kind
	for _, kind := range l.config.offered {
		if attempt := asked.attempts[kind]; attempt > mostAttempts {
			err = errors.Join(err, l.fail(ctx, l.newBuild(kind), fmt.Errorf("the learner died during each of %d attempts; is it short of memory?", mostAttempts)))
		} else if attempt > 0 {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) > 0 {
		err = errors.Join(err, l.Build(ctx, kinds...))
	}
	return errors.Join(err, l.folder.journal.settle(ctx, asked))
}

func (l *Learner) warn(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil {
		l.config.Log.Error(message, "error", err)
	}
}
