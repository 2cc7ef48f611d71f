package train

import (
	"fmt"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// Hooks are told how a run is going, one call at a time. Any of them may be nil.
type Hooks struct {
	Note    func(text string)                  // a fault in the data, or a choice that a user would want to know of
	Working func(task string, done, total int) // long work outside the loop, in images or bytes
	Start   func(Plan)                         // before anything is learnt
	Step    func(Progress)                     // after each batch
	Epoch   func(Progress, nn.Epoch)           // after each pass over the images
	Recall  func([]RecallCost)                 // once the thresholds that [Recall] asks for are set
	Scored  func(*Evaluation)                  // at the end, with the scores on the held-out images, if there are any

	Distilled func(Distillation) // after that, in a run with a teacher
}

func (h Hooks) notef(format string, args ...any) {
	if h.Note != nil {
		h.Note(fmt.Sprintf(format, args...))
	}
}

// counter gives a function that reports one task's progress.
func (h Hooks) counter(task string) func(done, total int) {
	return func(done, total int) {
		if h.Working != nil {
			h.Working(task, done, total)
		}
	}
}

// Plan says what a run is about to do.
type Plan struct {
	Model                  *nn.Model // as it starts; read it only during the call
	TrainImages, ValImages int
	UnlabelledImages       int       // that a teacher is to label, besides TrainImages
	TrainedOn, HeldOut     *data.Set // the images that are learnt from, and those that are scored
	Skipped                []data.Skipped
	Epochs                 int  // 0 with HeadOnly, or if the time budget decides
	HeadOnly               bool // the head is fitted to cached features, and the loop's settings do not apply
	Batch                  int
	Optimizer, Precision   string
	LearningRate           float64
	Augment                string
	Freeze                 string        // with "auto", the loop runs only if the fitted head leaves much to gain
	Expected               time.Duration // roughly how long a fine-tune or a distillation will take, less any such loop; 0 if unknown
}

// Progress says how far the loop is.
type Progress struct {
	Epoch           int     // counted from 1
	Done            float64 // the share of the whole schedule
	Loss            float64 // the mean in this epoch so far
	ImagesPerSecond float64
	Left            time.Duration
}
