package train

import (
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
	Unchecked         bool           `json:"unchecked"`        // the model lacks hashes, so images that it trained on may have been scored
	Unscored          []string       `json:"unscored_classes"` // the model's classes that have no image here
	PerClass          []ClassScore   `json:"per_class"`        // in the order of the model's labels
	Confusion         [][]int        `json:"confusion"`        // [true class][predicted class]
	Skipped           []data.Skipped `json:"skipped"`

	CalibrationError float64         `json:"calibration_error"` // the expected one, over Reliability
	Reliability      []ConfidenceBin `json:"reliability"`
	Thresholds       []Threshold     `json:"thresholds"`

	Scored  *data.Set `json:"-"` // prepared, and with the model's classes
	Answers []Answer  `json:"-"` // for each image of Scored

	loss   float64 // mean cross-entropy
	sample logitSample
}

// ClassScore is one class's part of an [Evaluation]. A score with nothing to divide by is 0.
type ClassScore struct {
	Class     string  `json:"class"`
	Images    int     `json:"images"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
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
	return &nn.Scores{Split: split, Images: e.Images, Accuracy: e.Accuracy, MeanClassAccuracy: e.MeanClassAccuracy, F1: e.F1}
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
	e := &Evaluation{Confusion: confusion, Unscored: []string{}, PerClass: make([]ClassScore, len(classes))}
	correct, present := 0, 0
	rowSums, columnSums := make([]int, len(classes)), make([]int, len(classes))
	for i, row := range confusion {
		for j, count := range row {
			rowSums[i] += count
			columnSums[j] += count
		}
	}
	for i, class := range classes {
		hits, images, predicted := confusion[i][i], rowSums[i], columnSums[i]
		score := ClassScore{class, images, ratio(hits, predicted), ratio(hits, images), ratio(2*hits, images+predicted)}
		e.PerClass[i] = score
		if images == 0 {
			e.Unscored = append(e.Unscored, class)
		}
		e.MeanClassAccuracy += score.Recall
		e.F1 += score.F1
		e.Images += images
		correct += hits
		present += min(images, 1)
	}
	e.Accuracy = ratio(correct, e.Images)
	e.MeanClassAccuracy /= float64(max(present, 1))
	e.F1 /= float64(max(present, 1))
	return e
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
