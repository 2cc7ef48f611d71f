package nn

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/expect"
)

func threeLabels() *Model {
	model := must(Build(Dense(3), data.Preprocess{Height: 2, Width: 2, Channels: 1}, []string{"a", "b", "c"}))
	model.MultiLabel, model.LabelThresholds = true, []float32{0.2, 0.8, 0.5}
	return model
}

func TestEachLabelPassesItsOwnThreshold(t *testing.T) {
	model, probabilities := threeLabels(), make([]float32, 3)
	odds := func(ratio float64) float32 { return float32(2 * math.Log(ratio)) }
	model.OutputKind().Probabilities(probabilities, []float32{odds(1.0 / 3), odds(3), odds(9)}, 2)
	if want := []float32{0.25, 0.75, 0.9}; !slices.EqualFunc(probabilities, want, func(a, b float32) bool { return max(a-b, b-a) < 1e-6 }) {
		t.Errorf("the probabilities are %v, not %v", probabilities, want)
	}
	expect.Equal(t, "labels", model.PassingLabels(probabilities), []int{2, 0})
	expect.Equal(t, "chance", model.AnswerProbability([]float32{0.25, 0.75, 0.5}), 0.25*0.25*0.5)
	expect.Equal(t, "no labels", model.PassingLabels([]float32{0, 0, 0}), []int{})
	expect.Equal(t, "finite", model.OutputKind().Probabilities(probabilities, []float32{0, float32(math.NaN()), 1}, 1), false)
}

func TestAMultiLabelZipHasAFormatThatOlderReadersRefuse(t *testing.T) {
	model := threeLabels()
	var file bytes.Buffer
	expect.NoError(t, model.Write(&file))
	expect.Mentions(t, file.String(), `"format": 2`)
	read := must(Read(bytes.NewReader(file.Bytes()), int64(file.Len())))
	expect.Equal(t, "kind", read.OutputKind(), MultiLabel)
	expect.Equal(t, "thresholds", read.LabelThresholds, model.LabelThresholds)

	model.LabelThresholds[1] = 0
	expect.Mentions(t, model.Validate(), `threshold of "b"`)
	model.LabelThresholds = model.LabelThresholds[:1]
	expect.Mentions(t, model.Validate(), "3 labels, but 1 thresholds")
	model.MultiLabel, model.LabelThresholds = false, nil
	expect.Mentions(t, string(must(model.describe())), `"format": 1`)
}

func TestQuantizeComparesLabelByLabel(t *testing.T) {
	// Every plate is "good", the likeliest label, and some are "flawed" too.
	model := spotFinder()
	model.MultiLabel, model.steps[len(model.steps)-1].params[1].Data[0] = true, 12
	quantized, agreement, err := QuantizeAndCompare(t.Context(), model, plates(100, 2))
	expect.NoError(t, err)
	expect.Equal(t, "agreement", agreement, Agreement{Images: 100, Same: 100, Classes: 2})
	expect.Equal(t, "kind", quantized.OutputKind(), MultiLabel)

	rows, probabilities := make(comparison, 2), []float32{0.99, 0.9}
	old := model.labelAnswer([]float32{4.6, 2.2}, probabilities)
	lead, same := rows.addLabels(model, old, []float32{4.6, -2.2}, []float32{0.99, 0.1})
	if lead != -2.2 || same || rows.checkKept() == nil {
		t.Errorf("a lost second label gives the lead %v, same %v and %v", lead, same, rows.checkKept())
	}
}
