package train

import (
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// Evaluation says how well a model labels some images. Its scores run from 0 to 1, and its means
// are over the classes that have images.
type Evaluation struct {
	Accuracy          float64        `json:"accuracy"`
	MeanClassAccuracy float64        `json:"mean_class_accuracy"`
	F1                float64        `json:"f1"`
	Images            int            `json:"images"`
	LeftOut           int            `json:"left_out"`         // images that the model's training gives away
	Unfamiliar        int            `json:"unfamiliar"`       // of the Images, those that are unlike the training images
	Unchecked         bool           `json:"unchecked"`        // the model lacks hashes, so images that it trained on may have been scored
	Unscored          []string       `json:"unscored_classes"` // the model's classes that have no image here
	PerClass          []ClassScore   `json:"per_class"`        // in the order of the model's labels
	Confusion         [][]int        `json:"confusion"`        // [true class][predicted class]
	Skipped           []data.Skipped `json:"skipped"`

	// Of a multi-label model, an answer is right if all its labels are. Confusion then has each label's hits on
	// the diagonal, and elsewhere the images in which one label was missed and another was given wrongly.
	MultiLabel           bool    `json:"multi_label,omitempty"`
	MeanAveragePrecision float64 `json:"mean_average_precision,omitempty"`

	CalibrationError float64         `json:"calibration_error"` // the expected one, over Reliability
	Reliability      []ConfidenceBin `json:"reliability"`
	Thresholds       []Threshold     `json:"thresholds"`

	Scored  *data.Set `json:"-"` // prepared, and with the model's classes
	Answers []Answer  `json:"-"` // for each image of Scored

	loss     float64 // mean cross-entropy
	sample   logitSample
	outputs  *keptOutputs
	features *keptFeatures // nil without [KeepFeatures]

	probabilities []float32 // [images, classes]; nil without [KeepProbabilities], unless MultiLabel
	labelSample   labelSample
}

// ClassScore is one class's part of an [Evaluation]. A score with nothing to divide by is 0.
type ClassScore struct {
	Class       string  `json:"class"`
	Images      int     `json:"images"`
	Precision   float64 `json:"precision"`
	Recall      float64 `json:"recall"`
	F1          float64 `json:"f1"`
	*LabelScore         // nil unless the model is multi-label
}

// Confusion counts the images of one class that were taken for another.
type Confusion struct {
	Class, TakenFor string
	Images          int
}

// Confusions lists the kinds of mistake, the commonest first.
func (e *Evaluation) Confusions() (list []Confusion) {
	for truth, counts := range e.Confusion {
		for predicted, count := range counts {
			if count > 0 && truth != predicted {
				list = append(list, Confusion{e.PerClass[truth].Class, e.PerClass[predicted].Class, count})
			}
		}
	}
	slices.SortStableFunc(list, func(a, b Confusion) int { return b.Images - a.Images })
	return list
}

// Scores are the figures that a model records. split says which images they are of.
func (e *Evaluation) Scores(split string) *nn.Scores {
	return &nn.Scores{
		Split: split, Images: e.Images, Accuracy: e.Accuracy, MeanClassAccuracy: e.MeanClassAccuracy, F1: e.F1,
		MeanAveragePrecision: e.MeanAveragePrecision,
	}
}

// Score compares the labels that some images were given with their true ones. A label on either
// side counts as a class.
func Score(truth, predicted []string) *Evaluation {
	classes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(truth, predicted))))
	confusion := make([][]int, len(classes))
	for i := range confusion {
		confusion[i] = make([]int, len(classes))
	}
	for i := range truth {
		row, _ := slices.BinarySearch(classes, truth[i])
		column, _ := slices.BinarySearch(classes, predicted[i])
		confusion[row][column]++
	}
	return summarise(classes, confusion)
}

func summarise(classes []string, confusion [][]int) *Evaluation {
	e, correct := &Evaluation{Confusion: confusion}, 0
	rowSums, columnSums := make([]int, len(classes)), make([]int, len(classes))
	for i, row := range confusion {
		for j, count := range row {
			rowSums[i] += count
			columnSums[j] += count
		}
		e.Images, correct = e.Images+rowSums[i], correct+row[i]
	}
	e.Accuracy = ratio(correct, e.Images)
	e.scoreClasses(classes, rowSums, columnSums)
	return e
}

// scoreClasses takes, for each class, the number of images that have it and of those that were given it.
func (e *Evaluation) scoreClasses(classes []string, images, given []int) {
	e.Unscored, e.PerClass = []string{}, make([]ClassScore, len(classes))
	for i, class := range classes {
		hits := e.Confusion[i][i]
		score := ClassScore{class, images[i], ratio(hits, given[i]), ratio(hits, images[i]), ratio(2*hits, images[i]+given[i]), nil}
		if e.PerClass[i] = score; score.Images == 0 {
			e.Unscored = append(e.Unscored, class)
		}
		e.MeanClassAccuracy += score.Recall
		e.F1 += score.F1
	}
	present := float64(max(len(classes)-len(e.Unscored), 1))
	e.MeanClassAccuracy /= present
	e.F1 /= present
}

// setAnswers keeps each image's answer, and sums up how far their confidence can be trusted.
func (e *Evaluation) setAnswers(images *data.Set, answers []Answer) {
	e.Scored, e.Answers, e.Thresholds = images, answers, thresholds(answers)
	e.Reliability, e.CalibrationError = reliability(answers)
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }

// Answer is what a model made of one labelled image. Classes are numbered as the model's labels are.
type Answer struct {
	Label, Predicted int
	Confidence       float32 // the probability of Predicted
	Unfamiliar       bool

	// For a multi-label model, Given is not nil: it has the labels that passed, and Labels the true ones, both
	// in order. Confidence is then that of the whole set, and Predicted only the likeliest.
	Labels, Given []int
}

// Right reports whether the model agrees with the label.
func (a Answer) Right() bool {
	if a.Given != nil {
		return slices.Equal(a.Labels, a.Given)
	}
	return a.Label == a.Predicted
}

// Threshold says what a server does with a minimum confidence. Above 0, that also leaves unfamiliar images unanswered.
type Threshold struct {
	MinConfidence float32 `json:"min_confidence"`
	Answered      int     `json:"answered"`
	Mistakes      int     `json:"mistakes"`   // among those answered
	Coverage      float64 `json:"coverage"`   // the share of all images that is answered
	ErrorRate     float64 `json:"error_rate"` // the share of those that is wrong; 0 if there are none
}

// ConfidenceBin sums up the answers of about the same confidence.
type ConfidenceBin struct {
	Images     int     `json:"images"`
	Confidence float64 `json:"confidence"` // the mean
	Accuracy   float64 `json:"accuracy"`
}

func thresholds(answers []Answer) (table []Threshold) {
	for _, least := range []float32{0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99} {
		row := Threshold{MinConfidence: least}
		for _, answer := range answers {
			if answer.Confidence >= least && (!answer.Unfamiliar || least == 0) {
				row.Answered++
				if !answer.Right() {
					row.Mistakes++
				}
			}
		}
		row.Coverage, row.ErrorRate = ratio(row.Answered, len(answers)), ratio(row.Mistakes, row.Answered)
		table = append(table, row)
	}
	return table
}

// reliability sorts answers into 15 bins of equal width, and gives those that are not empty. The
// expected calibration error is the mean over images of the gap between their bin's confidence and accuracy.
func reliability(answers []Answer) (bins []ConfidenceBin, calibrationError float64) {
	var sums [15]ConfidenceBin
	for _, answer := range answers {
		confidence := float64(answer.Confidence)
		sum := &sums[clamp(int(math.Ceil(confidence*float64(len(sums))))-1, 0, len(sums)-1)]
		sum.Images++
		sum.Confidence += confidence
		if answer.Right() {
			sum.Accuracy++
		}
	}
	for _, sum := range sums {
		if count := float64(sum.Images); count > 0 {
			bins = append(bins, ConfidenceBin{sum.Images, sum.Confidence / count, sum.Accuracy / count})
			calibrationError += math.Abs(sum.Confidence-sum.Accuracy) / float64(len(answers))
		}
	}
	return bins, calibrationError
}
