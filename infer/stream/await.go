package stream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/setting"
)

// Await calls start, such as [Server.Run], again for as long as it fails because Kafka is down. It is for
// a process that has other work meanwhile. Any other failure, such as a wrong password, is returned, and
// so is ctx's error if that ends first. log may be nil.
func Await(ctx context.Context, log *slog.Logger, start func(context.Context) error) error {
	const shortest, longest, reminder = 100 * time.Millisecond, 3 * time.Second, time.Minute
	log = cmp.Or(log, slog.New(slog.DiscardHandler))
	var warned time.Time
	for wait := shortest; ; wait = min(2*wait, longest) {
		err := start(ctx)
		if !isOutage(err) {
			return err
		}
		if time.Since(warned) > reminder {
			warned = time.Now()
			log.Warn("waiting for Kafka", "error", setting.WithFlags(err))
		}
		if !kafka.Pause(ctx, wait) {
			return ctx.Err()
		}
	}
}

// isOutage covers a cluster that is half up too: one that answers a ping, but not yet what follows.
func isOutage(err error) bool {
	_, isPermanent := errors.AsType[kafka.Permanent](err)
	_, isNetwork := errors.AsType[*net.OpError](err)
	return !isPermanent && (isNetwork || kerr.IsRetriable(err) || kafka.IsAny(err, ErrUnreachable, context.DeadlineExceeded, io.EOF))
}
