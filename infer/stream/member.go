package stream

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Member is a named place in a consumer group. A process that restarts under the same name takes
// over its own partitions and ends its own transaction at once, where a new name would wait for both
// to time out.
type Member struct {
	Group    string // with the cluster's prefix
	Instance string
	lock     *flock.Flock
	replaced bool
}

// Member claims a place in a group. Without an instance name it takes the host's name and the first
// slot that no running process on this host holds. Close it to free the slot.
func (c Cluster) Member(group, instance string) (*Member, error) {
	group = c.Prefix + group
	if instance != "" {
		return &Member{Group: group, Instance: instance}, nil
	}
	host, err := os.Hostname()
	hash := sha256.Sum256([]byte(group))
	for slot := 0; err == nil; slot++ {
		lock := flock.New(filepath.Join(os.TempDir(), fmt.Sprintf("cnn-%x-%d.lock", hash[:6], slot)))
		var locked bool
		if locked, err = lock.TryLock(); locked {
			return &Member{Group: group, Instance: fmt.Sprintf("%s-%d", host, slot), lock: lock}, nil
		}
		if _, statErr := os.Lstat(lock.Path()); errors.Is(err, fs.ErrPermission) && statErr == nil {
			err = nil // The slot is another user's.
		}
	}
	return nil, fmt.Errorf("choosing a name for this process: %w; give it one of its own with --instance", err)
}

// Options has a client read the topics as this member, and commit only when told to.
func (m *Member) Options(topics ...string) []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(m.Group),
		kgo.InstanceID(m.Instance),
		kgo.ConsumeTopics(topics...),
		kgo.DisableAutoCommit(),
		kgo.SessionTimeout(15 * time.Second),
		kgo.HeartbeatInterval(time.Second),
	}
}

// Close hands the member's partitions to the others now, rather than when its session times out, and
// frees its slot. Call it once the member's own client is closed; admin is any other client.
func (m *Member) Close(ctx context.Context, admin *kgo.Client) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if !m.replaced { // Leaving would put the other process out.
		_, _ = kadm.NewClient(admin).LeaveGroup(ctx, kadm.LeaveGroup(m.Group).InstanceIDs(m.Instance))
	}
	if m.lock != nil {
		_ = m.lock.Close()
	}
}

// Retry runs attempt again after each failure, until ctx ends or the cluster refuses for good.
func (m *Member) Retry(ctx context.Context, log *slog.Logger, attempt func() error) error {
	const shortest, longest = 100 * time.Millisecond, 3 * time.Second
	for wait := shortest; ; wait = min(2*wait, longest) {
		began := time.Now()
		err := attempt()
		if ctx.Err() != nil {
			return nil
		}
		if refusal := m.refusal(err); refusal != nil {
			return refusal
		}
		if time.Since(began) > requestTimeout {
			wait = shortest
		}
		log.Warn("starting again from the last commit", "reason", err)
		if !pause(ctx, wait) {
			return nil
		}
	}
}

// permanent marks an error that trying again cannot mend.
type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// refusal explains an error that trying again cannot mend, and returns nil for any other.
func (m *Member) refusal(err error) error {
	_, isPermanent := errors.AsType[permanent](err)
	switch {
	case isPermanent:
		return err
	case errors.Is(err, kerr.FencedInstanceID):
		m.replaced = true
		return fmt.Errorf("another process has joined group %s as %s; give each its own --instance", m.Group, m.Instance)
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		return fmt.Errorf("%w; docs/kafka.md lists the ACLs needed", err)
	case isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return fmt.Errorf("%w; raise %s on the topics that are written to", err, maxMessageBytes)
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.InvalidGroupID, kerr.InvalidSessionTimeout, kerr.InconsistentGroupProtocol,
		kerr.InvalidTopicException, kerr.InvalidRecord):
		return err
	}
	return nil
}
