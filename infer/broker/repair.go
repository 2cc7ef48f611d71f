package broker

import (
	"context"
	"log/slog"

	"github.com/twmb/franz-go/pkg/kadm"
)

// repair ends the transactions that a crash left open. kfake counts them as aborted but writes no
// abort marker, so readers would go on dropping whatever the same producer commits afterwards. The
// markers are written on a private port, before any client can get in.
func repair(ctx context.Context, dir string, log *slog.Logger) error {
	listener, err := listen(ctx, "127.0.0.1:0", log)
	if err != nil {
		return err
	}
	b, err := open(dir, listener, log)
	if err != nil {
		_ = listener.Close()
		return err
	}
	defer b.stop()
	producers, err := b.admin.ListTransactions(ctx, nil, nil)
	if err != nil {
		return err
	}
	topics, err := b.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	for _, producer := range producers {
		// A marker in a partition with nothing open changes nothing.
		abort := kadm.TxnMarkers{ProducerID: producer.ProducerID, Topics: topics.TopicsSet()}
		if _, err := b.admin.WriteTxnMarkers(ctx, abort); err != nil {
			return err
		}
	}
	return nil
}
