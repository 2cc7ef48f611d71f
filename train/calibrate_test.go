package train

import (
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

func TestTheTemperatureThatDrewTheLabelsIsFound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, classes := range []int{2, 10} {
		for _, want := range []float32{0.3, 1, 4} {
			var sample logitSample
			logits, probabilities := make([]float32, classes), make([]float32, classes)
			for range 5000 {
				for k := range logits {
					logits[k] = 2.5 * want * float32(random.NormFloat64())
				}
				nn.OneClass.Probabilities(probabilities, logits, want)
				label := 0
				for left := random.Float32(); label < classes-1 && left > probabilities[label]; label++ {
					left -= probabilities[label]
				}
				sample.logits, sample.labels = append(sample.logits, logits...), append(sample.labels, label)
			}
			if got := sample.temperature(nn.OneClass); math.Abs(float64(got/want)-1) > 0.08 {
				t.Errorf("%d classes: temperature %g, want %g", classes, got, want)
			}
		}
	}
}

func TestASampleWithoutMistakesDoesNotMakeAModelCertain(t *testing.T) {
	sample := logitSample{slices.Repeat([]float32{2, 0}, 48), make([]int, 48)}
	probabilities := make([]float32, 2)
	if nn.OneClass.Probabilities(probabilities, []float32{2, 0}, sample.temperature(nn.OneClass)); math.Abs(float64(probabilities[0])-49.0/50) > 1e-3 {
		t.Errorf("after 48 right answers the confidence is %g, and the rule of succession gives 0.98", probabilities[0])
	}
}

func TestCalibrationErrorAndThresholdsByHand(t *testing.T) {
	answers := []Answer{{Label: 0, Predicted: 0, Confidence: 1}, {Label: 0, Predicted: 1, Confidence: 0.96}, {Label: 1, Predicted: 1, Confidence: 0.7}, {Label: 1, Predicted: 1, Confidence: 0.3}}
	bins, got := reliability(answers)
	if want := (0.96 + 0.3 + 0.7) / 4; len(bins) != 3 || math.Abs(got-want) > 1e-6 {
		t.Errorf("the error is %g over %v, want %g", got, bins, want)
	}
	for _, want := range []Threshold{{0, 4, 1, 1, 0.25}, {0.7, 3, 1, 0.75, 1.0 / 3}, {0.8, 2, 1, 0.5, 0.5}, {0.99, 1, 0, 0.25, 0}} {
		if table := thresholds(answers); !slices.Contains(table, want) {
			t.Errorf("%v lacks %v", table, want)
		}
	}
}

func TestCalibrationUndoesSmoothingAndReachesThePredictor(t *testing.T) {
	model := must(Fit(t.Context(), tinyNet(), patches(150, 1, "red", "green"), quickly(Set("label-smoothing", 0.3))...))
	unseen := patches(100, 2, "red", "green")
	calibrated, raw := must(Evaluate(t.Context(), model, unseen)), must(model.Clone())
	raw.Temperature = 0
	if before := must(Evaluate(t.Context(), raw, unseen)).CalibrationError; before < 0.1 || calibrated.CalibrationError > 0.04 {
		t.Errorf("the calibration error went from %.3f to %.3f", before, calibrated.CalibrationError)
	}
	quantized := must(nn.Quantize(t.Context(), model, unseen))
	for same, tolerance := range map[*nn.Model]float64{model: 1e-4, quantized: 0.02} {
		got := must(must(infer.New(same)).PredictImage(t.Context(), must(unseen.Image(0)))).Confidence
		if want := calibrated.Answers[0].Confidence; math.Abs(float64(got-want)) > tolerance {
			t.Errorf("the predictor's confidence is %g, and evaluation's %g", got, want)
		}
	}
	if tuned := must(FineTune(t.Context(), model, unseen, Freeze(nn.Backbone), HoldOut(0))); tuned.Temperature != 0 {
		t.Errorf("fine-tuning kept the temperature %g", tuned.Temperature)
	}
}

// relabelled copies a set, and lets change alter each example.
func relabelled(set *data.Set, change func(i int, example *data.Example)) *data.Set {
	examples := make([]data.Example, set.Len())
	for i := range examples {
		examples[i] = data.Example{Name: set.Name(i), Class: set.Classes()[set.Label(i)], Image: must[image.Image](set.Image(i))}
		change(i, &examples[i])
	}
	return must(data.New(examples))
}

func TestATestPartHasNoSayInCalibration(t *testing.T) {
	fit := func(count int, testClass string, more ...Option) *nn.Model {
		return must(Fit(t.Context(), tinyNet(), relabelled(patches(count, 1, "red", "green"), func(i int, example *data.Example) {
			if i%6 == 0 {
				example.Part, example.Class = data.Test, testClass
			}
		}), quickly(append(more, Epochs(2))...)...))
	}
	one, other := fit(300, "red"), fit(300, "green")
	if one.Temperature == 0 || one.Temperature != other.Temperature || one.History[0].Images != 460 || one.Scores.Images != 100 {
		t.Errorf("temperatures %g and %g, from %d training images", one.Temperature, other.Temperature, one.History[0].Images)
	}
	if leftOver := fit(300, "red", Set("per-class", 30)); leftOver.Temperature == 0 || leftOver.History[0].Images != 60 {
		t.Errorf("with per-class: temperature %g, from %d training images", leftOver.Temperature, leftOver.History[0].Images)
	}
	for images, model := range map[int]*nn.Model{500: fit(300, "red", Set("calibrate", false)), 150: fit(90, "red")} {
		if model.Temperature != 0 || model.History[0].Images != images {
			t.Errorf("temperature %g, from %d training images; want none, from %d", model.Temperature, model.History[0].Images, images)
		}
	}
}
