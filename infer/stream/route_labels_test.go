package stream

import (
	"fmt"
	"testing"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
)

func TestRoutingCopiesAnAnswerForEachOfItsLabels(t *testing.T) {
	const pictures, sure = 90, 0.3
	r := newRig(t)
	model := servetest.Model(t, 1, "dent", "none", "rust")
	model.MultiLabel, model.LabelThresholds = true, []float32{0.6, 0.5, 0.4}
	server := r.start(Config{Route: true}, serving.Config{MinConfidence: sure})
	check(t, server.service.Set(t.Context(), "pets", model))
	r.putPictures(pictures)
	r.awaitCommits()

	predictor, err := infer.New(model)
	check(t, err)
	want, several := map[string]map[string]bool{}, 0 // the ids in each topic
	for i := range pictures {
		prediction, err := predictor.Predict(t.Context(), servetest.Picture(i))
		check(t, err)
		topics, chance := []string{}, float32(1)
		for label, p := range prediction.Probabilities {
			if p >= model.LabelThresholds[label] {
				topics, chance = append(topics, "predictions-"+model.Labels[label]), chance*p
			} else {
				chance *= 1 - p
			}
		}
		if chance < sure {
			topics = []string{"predictions--abstained"}
		} else if len(topics) == 0 {
			topics = []string{"predictions--none"}
		}
		several += len(topics) - 1
		for _, topic := range topics {
			if want[topic] == nil {
				want[topic] = map[string]bool{}
			}
			want[topic][fmt.Sprint(i)] = true
		}
	}
	if len(want) != 5 || several == 0 {
		t.Fatalf("the pictures do not cover the cases: %v", want)
	}
	for topic, ids := range want {
		got := map[string]bool{}
		for _, answer := range r.answers(topic) {
			got[answer.ID] = answer.Labels != nil
		}
		expect.Equal(t, topic, got, ids)
	}
}
