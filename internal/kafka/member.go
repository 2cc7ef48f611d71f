// Package kafka holds what the server, the learner and the statistics share as clients of Kafka.
package kafka

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/setting"
)

// Member is a named place in a consumer group. A process that restarts under the same name takes
// over its own partitions and ends its own transaction at once, where a new name would wait for both
// to time out.
type Member struct {
	Group    string // with the cluster's prefix
	Instance string
	lock     *flock.Flock
	Replaced bool // another process has taken the place
}

// NewMember claims a place in a group. Without an instance name it takes the host's name and the first
// slot that no running process on this host holds; Close frees the slot. Where there is no temporary folder
// for the slots' locks, the process's id stands in. That is unique too, and in a container lasts over restarts.
func NewMember(group, instance string) (*Member, error) {
	if instance != "" {
		return &Member{Group: group, Instance: instance}, nil
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, setting.Errorf("choosing a name for this process: %w; give it one of its own with %s", err, setting.Name("instance"))
	}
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
	return &Member{Group: group, Instance: fmt.Sprintf("%s-pid%d", host, os.Getpid())}, nil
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
	if !m.Replaced { // Leaving would put the other process out.
		_, _ = kadm.NewClient(admin).LeaveGroup(ctx, kadm.LeaveGroup(m.Group).InstanceIDs(m.Instance))
	}
	if m.lock != nil {
		_ = m.lock.Close()
	}
}
