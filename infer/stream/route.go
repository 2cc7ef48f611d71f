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

// route returns the topic for one of an answer's verdicts.
func (s *Server) route(answer *serving.Answer, label string) string {
	switch base := s.config.Topics.Predictions; {
	case answer.Abstained:
		return AbstainedTopic(base)
	case answer.HasNoLabel():
		return NoLabelTopic(base)
	case s.routes[label] == "":
		s.routes[label] = RouteTopic(base, label)
	}
	return s.routes[label]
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

// NoLabelTopic names the topic of the images in which a multi-label model finds nothing. No class can have it.
func NoLabelTopic(base string) string { return base + "--none" }
