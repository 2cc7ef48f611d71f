package nn

import (
	"encoding/json"
	"time"
)

// Run records one training run.
type Run struct {
	Date     time.Time       `json:"date,omitzero"`
	From     string          `json:"from,omitempty"`    // the model that was fine-tuned
	Teacher  string          `json:"teacher,omitempty"` // the architecture and version of one that it learnt from
	Data     string          `json:"data,omitempty"`
	Images   int             `json:"images,omitempty"`
	Seconds  float64         `json:"seconds,omitempty"`
	Settings json.RawMessage `json:"settings,omitempty"` // a JSON object
	Epochs   []Epoch         `json:"epochs,omitempty"`
}

// Epoch records one pass over the training images. A figure that was not measured is zero.
type Epoch struct {
	Loss        float64 `json:"loss"`
	Accuracy    float64 `json:"accuracy,omitempty"`
	ValLoss     float64 `json:"val_loss,omitempty"`
	ValAccuracy float64 `json:"val_accuracy,omitempty"`
	Seconds     float64 `json:"seconds,omitempty"`

	ValMeanAveragePrecision float64 `json:"val_mean_average_precision,omitempty"` // of a multi-label model
}

// Scores are a model's results, from 0 to 1, on images that it did not train on.
type Scores struct {
	Split             string  `json:"split,omitempty"`
	Images            int     `json:"images,omitempty"`
	Accuracy          float64 `json:"accuracy"`
	MeanClassAccuracy float64 `json:"mean_class_accuracy,omitempty"`
	F1                float64 `json:"f1,omitempty"` // the mean over classes

	// A multi-label model has this too. Its Accuracy is the share of images whose labels are all right.
	MeanAveragePrecision float64 `json:"mean_average_precision,omitempty"`
}
