package stream

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/setting"
)

const (
	// A transaction opens only once there are answers, and a batch takes about a second, so it can be short.
	// Readers wait this long for one whose server died and did not come back.
	transactionTimeout = 20 * time.Second
	// completionTime is how long after a commit the cluster may well be writing its markers still.
	completionTime = 50 * time.Millisecond
)

// session is one connection to the group. After any error it is closed, and the next one starts from
// the committed offsets: that one way back serves for every kind of failure.
type session struct {
	client       *kgo.Client
	transactions *kgo.GroupTransactSession // nil when delivering at least once
	cancel       context.CancelFunc
	closed       sync.Once
	id           string    // of the transactions
	begun        bool      // a transaction is open
	lastEnd      time.Time // of a transaction
}

func (s *Server) openSession(ctx context.Context) (_ *session, err error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	opened := &session{cancel: cancel, id: s.member.Group + "-" + s.member.Instance}
	options := append(s.config.Cluster.options(s.member.Options(s.config.Topics.Images)...),
		kgo.WithContext(life),
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(followSource)),
		kgo.ProducerBatchMaxBytesFn(s.outputs.batchBytes),
		kgo.MaxBufferedRecords(4*maxBatch),
	)
	if s.config.AtLeastOnce {
		opened.client, err = kgo.NewClient(append(options, kgo.BlockRebalanceOnPoll())...)
	} else if opened.transactions, err = kgo.NewGroupTransactSession(append(options,
		kgo.TransactionalID(opened.id),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
	)...); err == nil {
		opened.client = opened.transactions.Client()
	}
	if err != nil {
		cancel()
		return nil, kafka.Permanent{Err: err}
	}
	if opened.transactions != nil {
		if err := opened.fencePredecessor(ctx); err != nil {
			opened.close()
			return nil, err
		}
	}
	return opened, nil
}

// followSource sends the answers to one partition's images to one partition, which keeps their order
// whatever their keys. An answer's Partition is its image's until it is produced.
func followSource(string) func(*kgo.Record, int) int {
	return func(answer *kgo.Record, partitions int) int { return int(answer.Partition) % partitions }
}

// fencePredecessor aborts whatever an earlier process of the same name left open.
func (s *session) fencePredecessor(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
	defer cancel()
	remedy := setting.Errorf("on a cluster without transactions, use %s at-least-once", setting.Name("delivery"))
	versions, err := kmsg.NewPtrApiVersionsRequest().RequestWith(ctx, s.client)
	if err != nil {
		return err
	}
	if !kversion.FromApiVersionsResponse(versions).HasKey(kmsg.EndTxn.Int16()) {
		return kafka.Permanent{Err: fmt.Errorf("the cluster offers no transactions; %w", remedy)}
	}
	if _, _, err = s.client.ProducerID(ctx); err == nil {
		return nil
	}
	err = fmt.Errorf("cannot start a transaction: %w; %w", err, remedy)
	if kafka.IsAny(err, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed, kerr.UnsupportedVersion,
		kerr.UnsupportedForMessageFormat, kerr.InvalidRequest, kerr.InvalidTransactionTimeout) {
		return kafka.Permanent{Err: err}
	}
	return err
}

// commit commits the offsets of everything polled, and does not look at whether the answers were written. It
// returns false with no error when a rebalance took the batch back: its records then come again, here or elsewhere.
func (s *session) commit(ctx context.Context) (committed bool, err error) {
	if s.transactions != nil {
		committed, err = s.transactions.End(ctx, kgo.TryCommit)
		s.begun, s.lastEnd = false, time.Now()
		return committed, err
	}
	err = s.client.CommitUncommittedOffsets(ctx)
	return err == nil, err
}

// writeError is the first failure among a batch's records.
type writeError struct {
	topic   string
	several bool // other topics failed too, so this one may not be the cause
	err     error
}

func (e *writeError) Error() string { return fmt.Sprintf("writing to %s: %v", e.topic, e.err) }

func (e *writeError) Unwrap() error { return e.err }

// write produces the records all at once, or one topic after another. A batch's first write begins its transaction.
func (s *session) write(ctx context.Context, records []*kgo.Record, separately bool) error {
	if s.transactions != nil && !s.begun {
		s.awaitCompletion(ctx)
		if err := s.transactions.Begin(); err != nil {
			return err
		}
		s.begun = true
	}
	defer context.AfterFunc(ctx, s.closeClient)() // Nothing less fails records that are waiting for a retry.
	groups := map[string][]*kgo.Record{"": records}
	if separately {
		clear(groups)
		for _, record := range records {
			groups[record.Topic] = append(groups[record.Topic], record)
		}
	}
	for _, group := range groups {
		var failed *writeError
		for _, result := range s.client.ProduceSync(ctx, group...) {
			if result.Err != nil {
				failed = cmp.Or(failed, &writeError{topic: result.Record.Topic, err: result.Err})
				failed.several = failed.several || result.Record.Topic != failed.topic
			}
		}
		if failed != nil {
			return failed
		}
	}
	return nil
}

// awaitCompletion lets the cluster finish the last transaction, which it does after answering the commit.
// Kafka 4 puts a write that comes too soon to sleep for 20 ms (add.partitions.to.txn.retry.backoff.ms),
// which is several batches' time. Asking only saves that wait, so a failure to ask is none.
func (s *session) awaitCompletion(ctx context.Context) {
	for time.Since(s.lastEnd) < completionTime {
		described, _ := kadm.NewClient(s.client).DescribeTransactions(ctx, s.id)
		if described[s.id].State != "PrepareCommit" || !kafka.Pause(ctx, time.Millisecond) {
			return
		}
	}
}

func (s *session) close() {
	if s.transactions != nil { // Spare readers the wait for the time-out.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = s.client.EndTransaction(ctx, kgo.TryAbort)
	}
	defer time.AfterFunc(2*time.Second, s.cancel).Stop() // The cluster may be gone.
	s.closeClient()
	s.cancel()
}

func (s *session) closeClient() { s.closed.Do(s.client.CloseAllowingRebalance) }
