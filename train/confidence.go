package train

import "math"

// Answer is what a model made of one labelled image. Classes are numbered as the model's labels are.
type Answer struct {
	Label, Predicted int
	Confidence       float32 // the probability of Predicted
}

// Right reports whether the model agrees with the label.
func (a Answer) Right() bool { return a.Label == a.Predicted }

// Threshold says what a server does with a --min-confidence.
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
			if answer.Confidence >= least {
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
