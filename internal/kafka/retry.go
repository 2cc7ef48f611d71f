package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/cnn/cnn/internal/setting"
)

// RequestTimeout bounds one request to the cluster, with its retries.
const RequestTimeout = 30 * time.Second

// MaxMessageBytes is the setting by which a topic limits a batch of records.
const MaxMessageBytes = "max.message.bytes"

// Retry runs attempt again after each failure, until ctx ends or the cluster refuses for good.
func (m *Member) Retry(ctx context.Context, log *slog.Logger, attempt func() error) error {
	const shortest, longest = 100 * time.Millisecond, 3 * time.Second
	for wait := shortest; ; wait = min(2*wait, longest) {
		began := time.Now()
		err := attempt()
		if ctx.Err() != nil {
			return nil
		}
		if refusal := m.Refusal(err); refusal != nil {
			return refusal
		}
		if time.Since(began) > RequestTimeout {
			wait = shortest
		}
		log.Warn("starting again from the last commit", "reason", err)
		if !Pause(ctx, wait) {
			return nil
		}
	}
}

// Permanent marks an error that trying again cannot mend.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }

func (p Permanent) Unwrap() error { return p.Err }

// Refusal explains an error that trying again cannot mend, and returns nil for any other. A refused login is
// one of the others: a password may change on the cluster before it does in its file.
func (m *Member) Refusal(err error) error {
	_, isPermanent := errors.AsType[Permanent](err)
	switch {
	case isPermanent:
		return err
	case errors.Is(err, kerr.FencedInstanceID):
		m.Replaced = true
		return setting.Errorf("another process has joined group %s as %s; give each its own %s", m.Group, m.Instance, setting.Name("instance"))
	case IsAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return fmt.Errorf("%w; docs/kafka.md lists the ACLs needed", err)
	case IsAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return fmt.Errorf("%w; raise %s on the topics that are written to", err, MaxMessageBytes)
	case IsAny(err, kerr.InvalidGroupID, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol,
		kerr.InvalidTopicException, kerr.InvalidRecord):
		return err
	}
	return nil
}

// IsAny is [errors.Is] for several targets.
func IsAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// Pause waits for the duration, and reports whether ctx is still live.
func Pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
