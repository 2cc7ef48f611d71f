package stream

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

const (
	newestRecords = 8 // of each partition
	newestTime    = 5 * time.Second
)

// tryNewestKeys opens the keys at the topic's end, until one can be read. That tells a store which has denied a
// whole batch that only those keys are at fault, as when a backlog's oldest objects have expired. It reads
// outside the group and answers nothing. If it fails, the batch does again, and gives the reason.
func (s *Server) tryNewestKeys(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, newestTime)
	defer stop()
	reader, err := s.config.Cluster.Connect(ctx, kgo.ConsumeTopics(s.config.Topics.Images),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd().Relative(-newestRecords)))
	if err != nil {
		return
	}
	defer reader.Close()
	var tries errgroup.Group
	tries.SetLimit(fetchers)
	for ctx.Err() == nil {
		for record := range reader.PollFetches(ctx).RecordsAll() {
			if request, err := s.config.Records.read(ctx, record); err == nil && hasKey(request) {
				tries.Go(func() error {
					object, _, err := s.config.Records.ImagesFrom.Open(ctx, request.Key)
					if err != nil {
						return err
					}
					defer stop()
					return object.Close()
				})
			}
		}
	}
	_ = tries.Wait()
}
