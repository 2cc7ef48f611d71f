package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/secret"
	"github.com/cnn/cnn/infer/stream"
)

// kafkaFlags say how to reach a cluster, and how to create its topics.
type kafkaFlags struct {
	cmd                       *cobra.Command
	brokers                   string
	settings                  stream.Cluster
	tls                       bool
	caFile, certFile, keyFile string
	login                     loginFlags
}

func (f *kafkaFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.brokers, "brokers", "", "Kafka's `HOST:PORT,...`; also $CNN_BROKERS (else the embedded broker, on "+broker.DefaultAddr+")")
	flags.StringVar(&f.settings.Prefix, "prefix", "", "`text` to put before every topic, group and transactional id")
	flags.StringVar(&f.settings.Rack, "rack", "", "this client's `rack` or zone, to read from a replica there")
	flags.IntVar(&f.settings.Partitions, "partitions", broker.DefaultPartitions, "partitions of the topics that are created")
	flags.IntVar(&f.settings.ReplicationFactor, "replication-factor", 0, "replicas of the topics that are created (default: the cluster's)")
	retentionFlag(cmd, "retention", &f.settings.Retention, "`age` at which records expire in the topics that are created, such as 36h, 30d or forever (default: the cluster's)")
	flags.BoolVar(&f.settings.NoCreateTopics, "no-create-topics", false, "never create a topic")
	flags.BoolVar(&f.tls, "tls", false, "connect to Kafka with TLS")
	flags.StringVar(&f.caFile, "tls-ca", "", "PEM `file` of the authority that signed the brokers' certificates; implies --tls")
	flags.StringVar(&f.certFile, "tls-cert", "", "PEM `file` of this client's certificate, for mutual TLS; implies --tls")
	flags.StringVar(&f.keyFile, "tls-key", "", "PEM `file` of that certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	f.login.register(cmd)
}

func retentionFlag(cmd *cobra.Command, name string, retention *time.Duration, help string) {
	cmd.Flags().Func(name, help, func(text string) (err error) {
		*retention, err = stream.ParseRetention(text)
		return err
	})
}

func (f *kafkaFlags) cluster() (cluster stream.Cluster, err error) {
	cluster, log := f.settings, newLogger(f.cmd)
	if cluster.Partitions < 1 || cluster.Partitions > 10_000 {
		return cluster, usagef("--partitions must be from 1 to 10000, not %d", cluster.Partitions)
	}
	if cluster.ReplicationFactor < 0 || cluster.ReplicationFactor > math.MaxInt16 {
		return cluster, usagef("--replication-factor must be from 1 to the number of brokers, not %d", cluster.ReplicationFactor)
	}
	if cluster.Brokers, err = f.addresses(); err != nil {
		return cluster, err
	}
	if f.tls || f.caFile != "" || f.certFile != "" || f.login.is("aws-msk-iam") {
		if cluster.CurrentTLS, err = secret.ClientTLS(f.caFile, f.certFile, f.keyFile, log); err != nil {
			return cluster, fmt.Errorf("--tls-ca, --tls-cert or --tls-key: %w", err)
		}
	}
	cluster.SASL, err = f.login.open(f.cmd.Context(), log)
	return cluster, err
}

// addresses gives the brokers that were named, or none for the embedded broker. An empty list is most
// often a deployment's template that was not filled in, so it is not taken for the embedded broker.
func (f *kafkaFlags) addresses() ([]string, error) {
	if !f.cmd.Flags().Changed("brokers") {
		return nil, nil
	}
	origin := originOf(f.cmd, "brokers")
	addresses := strings.Fields(strings.ReplaceAll(f.brokers, ",", " "))
	if len(addresses) == 0 {
		return nil, usagef("%s is set but empty; give it HOST:PORT, or remove it to use the embedded broker", cmp.Or(origin, "--brokers"))
	}
	if origin != "" { // The command line does not show where the records go.
		newLogger(f.cmd).Info("using Kafka", "brokers", strings.Join(addresses, ","), "from", origin)
	}
	return addresses, nil
}

// explain adds the way out to a failure to find the default broker.
func (f *kafkaFlags) explain(err error) error {
	if f.brokers == "" && errors.Is(err, stream.ErrUnreachable) {
		return fmt.Errorf("%w; start cnn serve or cnn broker, or name a cluster with --brokers", err)
	}
	return err
}

// topicFlags registers the names of a server's topics, which a sender must share.
func topicFlags(cmd *cobra.Command, topics *stream.Topics) {
	cmd.Flags().StringVar(&topics.Images, "topic", stream.ImagesTopic, "`topic` of the images")
	cmd.Flags().StringVar(&topics.Predictions, "out-topic", stream.PredictionsTopic, "`topic` of the predictions")
	errorTopicFlag(cmd, &topics.Errors)
}

func errorTopicFlag(cmd *cobra.Command, topic *string) {
	cmd.Flags().StringVar(topic, "error-topic", "", "`topic` of the errors (default: --topic, then -errors)")
}

// groupFlags registers a consumer's place in its group.
func groupFlags(cmd *cobra.Command, defaultGroup string, group, instance *string, start *stream.Start) {
	cmd.Flags().StringVar(group, "group", defaultGroup, "consumer `group`")
	cmd.Flags().StringVar(instance, "instance", "", "`name` of this process, unique in the group and kept over restarts (default: the host's name and a number)")
	cmd.Flags().Func("start", "`where` a new group starts: earliest (the default), latest, a time, or an age such as 2h", func(text string) (err error) {
		*start, err = stream.ParseStart(text)
		return err
	})
}
