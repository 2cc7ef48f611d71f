// Package stream classifies the images on a Kafka topic, and sends images to one.
//
// A [Server] reads images in a consumer group and writes each one's answer exactly once. [Send] is
// the other end. Both reach Kafka through a [Cluster].
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/setting"
)

// The default topics and group.
const (
	ImagesTopic      = "infer"
	PredictionsTopic = "predictions"
	ServeGroup       = "cnn-serve"
)

const (
	connectTimeout = 5 * time.Second
	dialTimeout    = connectTimeout / 2
	// metadataInterval is how often a client looks for added partitions, of which the cluster gives no notice.
	metadataInterval = 2 * time.Second

	// A client holds one fetch from each broker, so these bound its memory whatever the backlog, and
	// [decompressor] keeps to the first. A larger record still arrives, but by itself, so there is room
	// for several photos to decode at once.
	fetchBytes          = 32 << 20
	fetchPartitionBytes = 8 << 20
)

// ErrUnreachable means that no broker answered.
var ErrUnreachable = errors.New("cannot reach Kafka")

// Cluster says how to reach Kafka. Its zero value is a plain broker on 127.0.0.1:9092.
type Cluster struct {
	Brokers    []string           // HOST:PORT of any of the brokers
	TLS        *tls.Config        // plain TCP if this and CurrentTLS are nil
	CurrentTLS func() *tls.Config // in place of TLS, asked for each new connection; see secret.ClientTLS
	SASL       sasl.Mechanism     // no login if nil; package login has those of managed Kafka
	Prefix     string             // goes before every topic, group and transactional id
	Rack       string             // this client's, so that it may read from a replica nearby

	// These are for the topics that are created. One that exists is left as it is.
	Partitions        int           // 12 if zero
	ReplicationFactor int           // the cluster's default if zero
	Retention         time.Duration // of all but the training data: the cluster's default if zero, or Forever
	TrainingRetention time.Duration // if zero, Forever where the cluster allows it
	NoCreateTopics    bool          // a missing topic is an error instead
}

// Connect returns a client that has reached the cluster, or says within seconds why it cannot. The
// client reads only committed records, and skips none when its position has been deleted. A batch that
// is damaged, or too large to decompress, arrives as records whose values are neither images nor JSON.
func (c Cluster) Connect(ctx context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(c.options(options...)...)
	if err != nil {
		return nil, fmt.Errorf("setting up the Kafka client: %w", err)
	}
	if err := c.Ping(ctx, client); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// String gives the brokers' addresses.
func (c Cluster) String() string { return strings.Join(c.brokers(), ",") }

func (c Cluster) brokers() []string {
	if len(c.Brokers) == 0 {
		return []string{broker.DefaultAddr}
	}
	return c.Brokers
}

func (c Cluster) options(more ...kgo.Opt) []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.brokers()...),
		kgo.ClientID("cnn"),
		kgo.DialTimeout(dialTimeout),
		kgo.MetadataMinAge(250 * time.Millisecond), // Find a new topic or leader soon.
		kgo.MetadataMaxAge(metadataInterval),
		kgo.Rack(c.Rack),
		kgo.UnknownTopicRetries(20),
		kgo.DisableClientMetrics(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.FetchMaxPartitionBytes(fetchPartitionBytes),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}
	if c.CurrentTLS != nil {
		options = append(options, kgo.Dialer(func(ctx context.Context, network, addr string) (net.Conn, error) {
			return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: c.CurrentTLS()}).DialContext(ctx, network, addr)
		}))
	} else if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	if c.SASL != nil {
		options = append(options, kgo.SASL(c.SASL))
	}
	return slices.Concat(options, boundedDecompression(), more)
}

// Ping asks any broker for an answer, and names the likely cause if none comes.
func (c Cluster) Ping(ctx context.Context, client *kgo.Client) error {
	// Brokers are tried in turn, so a dead one must leave time for the next.
	attempt, cancel := context.WithTimeout(ctx, connectTimeout+dialTimeout*time.Duration(len(c.brokers())-1))
	defer cancel()
	err := client.Ping(attempt)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	at := c.String()
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case kafka.IsAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		return setting.Errorf("the Kafka login at %s failed: %w; %w", at, err, c.loginAdvice())
	case unverified:
		return setting.Errorf("the certificate of Kafka at %s is not trusted: %w; name its authority with %s", at, err, setting.Name("tls-ca"))
	case errors.Is(err, io.EOF):
		return setting.Errorf("%w at %s: it hung up (%w); check the %s and %s settings and the password",
			ErrUnreachable, at, err, setting.Name("tls"), setting.Name("sasl"))
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w at %s: no answer in time", ErrUnreachable, at)
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, at, err)
}

func (c Cluster) loginAdvice() error {
	if c.SASL != nil && c.SASL.Name() == "OAUTHBEARER" {
		return setting.Errorf("check %s, and the issuer, %s, %s and %s that the cluster expects",
			setting.Name("sasl"), setting.Name("oauth-audience"), setting.Name("oauth-scope"), setting.Name("oauth-extension"))
	}
	if c.SASL != nil && c.SASL.Name() == "AWS_MSK_IAM" {
		return errors.New("check that the port is the one for IAM, and that the role's policy allows kafka-cluster:Connect")
	}
	return setting.Errorf("check %s, %s and the password", setting.Name("sasl"), setting.Name("sasl-user"))
}
