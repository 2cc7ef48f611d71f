// Package offsets reads a consumer group's committed offsets across the death of its coordinator.
package offsets

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const timeout = 10 * time.Second

// Reader keeps one client until a request fails. A franz-go client remembers a coordinator that has
// been killed and goes on asking it for offsets, so only a new client finds the next one.
type Reader struct {
	options []kgo.Opt
	admin   *kadm.Client // nil before the first request, and after a failure
}

// NewReader connects as client does. It is for one goroutine at a time.
func NewReader(client *kgo.Client) *Reader { return &Reader{options: client.Opts()} }

// Committed gives a group's offsets, of which a new group has none.
func (r *Reader) Committed(ctx context.Context, group string) (commits kadm.OffsetResponses, err error) {
	if r.admin == nil {
		if r.admin, err = kadm.NewOptClient(r.options...); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	commits, err = r.admin.FetchOffsets(ctx, group)
	if err = cmp.Or(err, commits.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		r.Close()
		return nil, err
	}
	return commits, nil
}

// HeldByOthers gives the partitions that a group has assigned to members other than the named one, or
// none if that cannot be told. Call it after Committed has succeeded.
func (r *Reader) HeldByOthers(ctx context.Context, group, instance string) kadm.TopicsSet {
	described, _ := r.admin.DescribeGroups(ctx, group)
	others := described[group]
	others.Members = slices.DeleteFunc(others.Members, func(member kadm.DescribedGroupMember) bool {
		return member.InstanceID != nil && *member.InstanceID == instance
	})
	return others.AssignedPartitions()
}

// Close drops the connection.
func (r *Reader) Close() {
	if r.admin != nil {
		r.admin.Close()
		r.admin = nil
	}
}
