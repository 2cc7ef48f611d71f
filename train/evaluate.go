package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/nn"
)

// Evaluation says how well a model labels some images. Its scores run from 0 to 1, and its means
// are over the classes that have images.
type Evaluation struct {
	Accuracy          float64        `json:"accuracy"`
	MeanClassAccuracy float64        `json:"mean_class_accuracy"`
	F1                float64        `json:"f1"`
	Images            int            `json:"images"`
	LeftOut           int            `json:"left_out"`  // images that the model trained on
	PerClass          []ClassScore   `json:"per_class"` // in the order of the model's labels
	Confusion         [][]int        `json:"confusion"` // [true class][predicted class]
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

// Evaluate scores a model on the set's test part, else its validation part, else all of it. Classes
// are matched by name, and images that the model trained on are left out and counted. Of the
// options it heeds [IncludeTrained], [Observe], [Threads] and the settings exclude and precision, where auto is fp32.
func Evaluate(ctx context.Context, model *nn.Model, images *data.Set, options ...Option) (*Evaluation, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	if model == nil || images == nil {
		return nil, errors.New("evaluation needs a model and images")
	}
	if images, err = images.Exclude(s.exclude...); err != nil {
		return nil, err
	}
	if images.Len() == 0 {
		return nil, errors.New("there are no images to score")
	}
	if images, err = s.prepareHeldOut(ctx, images.ForEvaluation(), model.Labels, model.Preprocess); err != nil {
		return nil, err
	}
	unseen := images
	if !s.includeTrained {
		unseen = images.Without(model.TrainedOn)
	}
	if unseen.Len() == 0 {
		return nil, fmt.Errorf("the model trained on all %d of these images, so a score on them would flatter it; "+
			"give other images, or --include-trained", images.Len())
	}
	result, err := s.score(ctx, pass{task: "Scoring", precision: s.precision}, model, unseen)
	if err != nil {
		return nil, err
	}
	result.LeftOut, result.Skipped = images.Len()-unseen.Len(), images.Skipped()
	return result, nil
}

// pass says how to run a network over some images.
type pass struct {
	task      string // for the hooks
	precision string // fp32 unless it is bf16
	mirrored  bool
}

// score runs the model over a prepared set that has its labels.
func (s *settings) score(ctx context.Context, how pass, model *nn.Model, images *data.Set) (*Evaluation, error) {
	graph, err := model.Graph()
	if err != nil {
		return nil, err
	}
	classes := len(model.Labels)
	// The classes without images share one row: a model may know very many.
	confusion := slices.Repeat([][]int{make([]int, classes)}, classes)
	for class, count := range images.Counts() {
		if count > 0 {
			confusion[class] = make([]int, classes)
		}
	}
	var total float64
	var sample logitSample
	unused, probabilities, answers := make([]float32, classes), make([]float32, classes), make([]Answer, images.Len())
	sampleEvery := 1 + images.Len()*classes/mostKeptLogits
	err = s.infer(ctx, how, graph, images, func(image int, logits []float32) {
		label, predicted := images.Label(image), argmax(logits)
		confusion[label][predicted]++
		nn.Softmax(probabilities, logits, model.Temperature)
		answers[image] = Answer{label, predicted, probabilities[predicted]}
		if image%sampleEvery == 0 {
			sample.logits, sample.labels = append(sample.logits, logits...), append(sample.labels, label)
		}
		loss, _ := crossEntropy{}.Loss(logits, []int{label}, unused)
		total += loss
	})
	result := summarise(model.Labels, confusion)
	result.loss, result.sample = total/float64(images.Len()), sample
	result.Scored, result.Answers, result.Thresholds = images, answers, thresholds(answers)
	result.Reliability, result.CalibrationError = reliability(answers)
	return result, err
}

// infer passes each image's number, and what the graph makes of it, to use.
func (s *settings) infer(ctx context.Context, how pass, graph *engine.Graph, images *data.Set, use func(image int, output []float32)) error {
	const valuesInBatch = 1 << 21
	batchSize := min(clamp(valuesInBatch/graph.Shape(engine.Input).Size(), 1, 256), images.Len())
	plan, err := engine.NewInference(graph, engine.Options{Batch: batchSize, Threads: s.threads, BFloat16: how.precision == "bf16"})
	if err != nil {
		return err
	}
	loader, err := data.NewLoader(images, data.LoaderConfig{Batch: batchSize * s.ranks.Size(), Share: shareOf(s.ranks)})
	if err != nil {
		return err
	}
	width, done, report := graph.Shape(graph.Output()).Size(), 0, s.hooks.counter(how.task)
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return err
		}
		if how.mirrored {
			mirror(batch.Images, graph.Shape(engine.Input))
		}
		outputs, err := s.runShared(plan, batch, width)
		if err != nil {
			return err
		}
		for i, image := range batch.Whole {
			use(image, outputs[i*width:][:width])
		}
		done += len(batch.Whole)
		report(done, images.Len())
	}
	return nil
}

func summarise(classes []string, confusion [][]int) *Evaluation {
	e := &Evaluation{Confusion: confusion, PerClass: make([]ClassScore, len(classes))}
	correct, present := 0, 0
	rowSums, columnSums := make([]int, len(classes)), make([]int, len(classes))
	for i, row := range confusion {
		for j, count := range row {
			rowSums[i], columnSums[j] = rowSums[i]+count, columnSums[j]+count
		}
	}
	for i, class := range classes {
		hits, images, predicted := confusion[i][i], rowSums[i], columnSums[i]
		score := ClassScore{class, images, ratio(hits, predicted), ratio(hits, images), ratio(2*hits, images+predicted)}
		e.PerClass[i] = score
		e.MeanClassAccuracy += score.Recall
		e.F1 += score.F1
		e.Images, correct, present = e.Images+images, correct+hits, present+min(images, 1)
	}
	e.Accuracy = ratio(correct, e.Images)
	e.MeanClassAccuracy /= float64(max(present, 1))
	e.F1 /= float64(max(present, 1))
	return e
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
