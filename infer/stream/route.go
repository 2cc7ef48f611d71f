package stream

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"

	"github.com/cnn/cnn/infer/serving"
)

var (
	// A plain label has no dot, because Kafka takes "." and "_" for the same, and no "--", which is kept
	// for the other labels.
	plainLabel = regexp.MustCompile(`^\w+(-\w+)*$`)
	notPlain   = regexp.MustCompile(`\W+`)
)

// route returns the topic of an answer's class. Topics are made when first needed, and with the one
// partition that a single key can use: a model may have a thousand classes.
func (s *Server) route(ctx context.Context, answer *serving.Answer) (string, error) {
	class := routeKey{answer.Label, answer.Abstained}
	if topic, known := s.routes[class]; known {
		return topic, nil
	}
	topic := RouteTopic(s.config.Topics.Predictions, answer.Label)
	if answer.Abstained {
		topic = AbstainedTopic(s.config.Topics.Predictions)
	}
	cluster := s.config.Cluster
	cluster.Partitions = 1
	if err := cluster.EnsureTopic(ctx, s.admin, topic, Results); err != nil {
		return "", err
	}
	s.routes[class] = topic
	return topic, nil
}

// routeKey tells an abstention from a class that is called "unknown".
type routeKey struct {
	label     string
	abstained bool
}

// RouteTopic names the topic of a class: base-LABEL for a plain label. Any other label is made legal
// and kept distinct by "--" and a hash of it.
func RouteTopic(base, label string) string {
	if name := base + "-" + label; plainLabel.MatchString(label) && len(name) <= maxTopicName {
		return name
	}
	hash := sha256.Sum256([]byte(label))
	suffix := fmt.Sprintf("--%x", hash[:6])
	name := base + "-" + notPlain.ReplaceAllString(label, "_")
	return name[:min(len(name), maxTopicName-len(suffix))] + suffix
}

// AbstainedTopic names the topic of the images that no class was sure enough of. No class can have it.
func AbstainedTopic(base string) string { return base + "--abstained" }
