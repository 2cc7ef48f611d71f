package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/stream"
)

// kafkaFlags say how to reach a cluster. No secret is a flag, since ps shows those to everyone.
type kafkaFlags struct {
	cmd                           *cobra.Command
	brokers, prefix               string
	partitions                    int
	tls                           bool
	caFile, certFile, keyFile     string
	mechanism, user, passwordFile string
}

func (f *kafkaFlags) register(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.StringVar(&f.brokers, "brokers", "", "Kafka's `HOST:PORT,...`; also $CNN_BROKERS (else the embedded broker, on "+broker.DefaultAddr+")")
	flags.StringVar(&f.prefix, "prefix", "", "`text` to put before every topic, group and transactional id")
	flags.IntVar(&f.partitions, "partitions", broker.DefaultPartitions, "partitions of the topics that are created")
	flags.BoolVar(&f.tls, "tls", false, "connect to Kafka with TLS")
	flags.StringVar(&f.caFile, "tls-ca", "", "PEM `file` of the authority that signed the brokers' certificates; implies --tls")
	flags.StringVar(&f.certFile, "tls-cert", "", "PEM `file` of this client's certificate, for mutual TLS; implies --tls")
	flags.StringVar(&f.keyFile, "tls-key", "", "PEM `file` of that certificate's key")
	flags.StringVar(&f.mechanism, "sasl", "", "log in by this `mechanism`: plain, scram-sha-256 or scram-sha-512")
	flags.StringVar(&f.user, "sasl-user", "", "`name` to log in with")
	flags.StringVar(&f.passwordFile, "sasl-password-file", "", "`file` that holds the password (else $CNN_SASL_PASSWORD)")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func (f *kafkaFlags) cluster() (cluster stream.Cluster, err error) {
	if f.partitions < 1 || f.partitions > 10_000 {
		return cluster, usagef("--partitions must be from 1 to 10000, not %d", f.partitions)
	}
	cluster = stream.Cluster{Prefix: f.prefix, Partitions: f.partitions}
	if cluster.Brokers, err = f.addresses(); err != nil {
		return cluster, err
	}
	if cluster.TLS, err = f.tlsConfig(); err != nil {
		return cluster, err
	}
	cluster.SASL, err = f.login()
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

func (f *kafkaFlags) tlsConfig() (*tls.Config, error) {
	if !f.tls && f.caFile == "" && f.certFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.caFile != "" {
		pem, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no certificate in PEM form", f.caFile)
		}
	}
	if f.certFile != "" {
		pair, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert %s with --tls-key %s: %w", f.certFile, f.keyFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (f *kafkaFlags) login() (sasl.Mechanism, error) {
	if f.mechanism == "" && f.passwordFile == "" {
		return nil, nil
	}
	password, err := openSecret(newLogger(f.cmd), "sasl-password-file", f.passwordFile, "CNN_SASL_PASSWORD")
	if err != nil {
		return nil, err
	}
	asPlain := func(context.Context) (plain.Auth, error) { return plain.Auth{User: f.user, Pass: password()}, nil }
	asSCRAM := func(context.Context) (scram.Auth, error) { return scram.Auth{User: f.user, Pass: password()}, nil }
	mechanism, known := map[string]sasl.Mechanism{
		"plain":         plain.Plain(asPlain),
		"scram-sha-256": scram.Sha256(asSCRAM),
		"scram-sha-512": scram.Sha512(asSCRAM),
	}[strings.ToLower(f.mechanism)]
	if !known {
		return nil, usagef("--sasl must be plain, scram-sha-256 or scram-sha-512, not %q", f.mechanism)
	}
	if f.user == "" || password == nil {
		return nil, usagef("--sasl needs --sasl-user, and a password in $CNN_SASL_PASSWORD or --sasl-password-file")
	}
	return mechanism, nil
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
