package stream

import (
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

// route returns the topic of an answer's class.
func (s *Server) route(answer *serving.Answer) string {
	class := routeKey{answer.Label, answer.Abstained}
	if _, known := s.routes[class]; !known {
		if s.routes[class] = RouteTopic(s.config.Topics.Predictions, answer.Label); answer.Abstained {
			s.routes[class] = AbstainedTopic(s.config.Topics.Predictions)
		}
	}
	return s.routes[class]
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
