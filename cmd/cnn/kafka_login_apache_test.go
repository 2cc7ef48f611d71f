package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

// startApacheWithOAuth adds a listener that checks the provider's tokens, and ends each session with its token.
func startApacheWithOAuth(t *testing.T, provider *servetest.IdentityProvider) (kafka *apache, oauthAddr string) {
	plainAddr, controllerAddr, oauthAddr := freeAddr(t), freeAddr(t), freeAddr(t)
	t.Setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+provider.URL+"/keys")
	t.Setenv("KAFKA_PROPERTIES", fmt.Sprintf(`controller.quorum.voters=1@%[2]s
listeners=PLAINTEXT://%[1]s,CONTROLLER://%[2]s,OAUTH://%[3]s
advertised.listeners=PLAINTEXT://%[1]s,OAUTH://%[3]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,OAUTH:SASL_PLAINTEXT
listener.name.oauth.sasl.enabled.mechanisms=OAUTHBEARER
listener.name.oauth.oauthbearer.sasl.jaas.config=%[5]s.OAuthBearerLoginModule required;
listener.name.oauth.oauthbearer.sasl.server.callback.handler.class=%[5]s.OAuthBearerValidatorCallbackHandler
sasl.oauthbearer.jwks.endpoint.url=%[4]s/keys
sasl.oauthbearer.expected.issuer=%[4]s
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.clock.skew.seconds=0
connections.max.reauth.ms=3600000`, plainAddr, controllerAddr, oauthAddr, provider.URL, "org.apache.kafka.common.security.oauthbearer"))
	kafka = startApache(t, 1)
	kafka.brokers = plainAddr
	return kafka, oauthAddr
}

func TestApacheOAuthAcrossExpiriesAndAddedPartitions(t *testing.T) {
	provider := servetest.NewIdentityProvider(t, "old", 5*time.Second)
	provider.Start()
	kafka, brokers := startApacheWithOAuth(t, provider)
	home, secrets := t.TempDir(), t.TempDir()
	servetest.Mount(t, secrets, map[string]string{"secret": "old"})
	with := func(audience string, args ...string) []string {
		return append(args, "--brokers", brokers, "--sasl", "oauthbearer", "--oauth-token-url", provider.URL+"/token", "--oauth-client-id", "cnn",
			"--oauth-client-secret-file", filepath.Join(secrets, "secret"), "--oauth-audience", audience, "--oauth-scope", "images")
	}
	runCLI(t, with("other", "send", savePicture(t))...).expect(t, exitFailure, "invalid_token", "--oauth-audience")

	topic := openImageTopic(t, kafka.brokers)
	server := startProcess(t, home, with("kafka", "serve", "--model", savePetsModel(t, home), "--retention", "30d", "--rack", "a")...).serving()
	stats := startProcess(t, home, with("kafka", "stats", "--size", "1s", "--grace", "0s", "--by", "key")...).await("msg=summarising")
	learner := startProcess(t, home, with("kafka", "learn", "--dir", t.TempDir(), "--from", "zoo/lenet5", "--retention", "30d")...).await("msg=reading")
	lastExpiry := func() time.Time { return slices.MaxFunc(provider.Expiries(), time.Time.Compare) }
	answerUntilTokensExpire := func() {
		for end := lastExpiry(); time.Since(end) < time.Second; time.Sleep(time.Second) {
			topic.put(1, servetest.Picture(0))
		}
		topic.awaitCommits()
	}
	answerUntilTokensExpire()

	provider.SetSecret("new")
	for _, each := range []*process{server, stats, learner} {
		each.await("cannot renew")
	}
	topic.put(5, servetest.Picture(0))
	time.Sleep(time.Until(lastExpiry().Add(2 * time.Second))) // No token is valid now.
	topic.put(5, servetest.Picture(0))
	servetest.Mount(t, secrets, map[string]string{"secret": "new"})
	topic.awaitCommits()
	answerUntilTokensExpire()

	runCLI(t, with("kafka", "send", "--label", "cat", savePicture(t))...).expect(t, exitDone)
	servetest.Eventually(t, "the learner has the event and its image", func() bool { return servetest.Committed(t, topic.client, stream.LearnGroup) == 2 })

	admin := kadm.NewClient(topic.client)
	added, err := admin.CreatePartitions(t.Context(), 1, stream.PredictionsTopic, stream.ImagesTopic)
	servetest.Check(t, errors.Join(err, added.Error()))
	began := time.Now()
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.brokers), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	servetest.Check(t, err)
	defer producer.Close()
	late := &kgo.Record{Topic: stream.ImagesTopic, Partition: 12, Key: []byte("from-the-new-partition"), Value: servetest.Picture(0)}
	servetest.Eventually(t, "the partition takes a record", func() bool { return producer.ProduceSync(t.Context(), late).FirstErr() == nil })
	topic.stored++
	topic.awaitCommits()
	t.Logf("an added partition was answered after %v; %d tokens were granted", time.Since(began), len(provider.Expiries()))
	stats.await("from-the-new-partition")

	server.terminate()
	stats.terminate()
	learner.terminate()
	if unanswered, repeats, _ := topic.tally(); unanswered != 0 || repeats != 0 {
		t.Errorf("of %d images, %d have no answer, and %d answers are repeats", topic.stored, unanswered, repeats)
	}
	for name, want := range map[string]string{stream.PredictionsTopic: "2592000000", stream.EventsTopic: "2592000000", stream.TrainingTopic: "-1"} {
		described, err := admin.DescribeTopicConfigs(t.Context(), name)
		servetest.Check(t, err)
		if !slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool { return c.Key == "retention.ms" && c.MaybeValue() == want }) {
			t.Errorf("the retention.ms of %s is not %s", name, want)
		}
	}
}
