package custom

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"
)

// LossExpression writes each image's loss, [images], in terms of the logits and the one-hot
// targets, which are both float32 of [images, classes].
type LossExpression func(logits, targets *gorgonia.Node) (*gorgonia.Node, error)

// Loss is a loss for package train. It is safe for concurrent use.
type Loss struct {
	expression LossExpression

	mutex   sync.Mutex
	classes int // that runner is for
	runner  runner
}

// NewLoss makes a loss of an expression.
func NewLoss(expression LossExpression) *Loss { return &Loss{expression: expression} }

// Loss returns the batch's mean loss, and overwrites gradient with the derivative of that mean by
// each logit. Both logits and gradient are [len(labels), classes].
func (l *Loss) Loss(logits []float32, labels []int, gradient []float32) (float64, error) {
	images := len(labels)
	if images == 0 || len(logits)%images != 0 || len(gradient) != len(logits) {
		return 0, fmt.Errorf("custom loss: %d logits and %d gradients do not suit %d labels", len(logits), len(gradient), images)
	}
	classes, targets := len(logits)/images, make([]float32, len(logits))
	for i, label := range labels {
		if label < 0 || label >= classes {
			return 0, fmt.Errorf("custom loss: label %d is not one of %d classes", label, classes)
		}
		targets[i*classes+label] = 1
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	if classes != l.classes {
		l.classes, l.runner = classes, runner{write: l.write}
	}
	losses, shares := make([]float32, images), slices.Repeat([]float32{1 / float32(images)}, images)
	err := l.runner.run(job{images: images, batches: [][]float32{logits, targets}, dResult: shares, result: losses, dFirst: gradient})
	if err != nil {
		return 0, fmt.Errorf("custom loss: %w", err)
	}
	var sum float64
	for _, loss := range losses {
		sum += float64(loss)
	}
	return sum / float64(images), nil
}

func (l *Loss) write(graph *gorgonia.ExprGraph, images int) (formula, error) {
	dims := []int{images, l.classes}
	logits, targets := newInput(graph, "logits", dims), newInput(graph, "targets", dims)
	losses, err := l.expression(logits, targets)
	if err == nil && (losses == nil || !slices.Equal(losses.Shape(), []int{images})) {
		err = errors.New("its expression must give one value for each image")
	}
	return formula{batches: []*gorgonia.Node{logits, targets}, result: losses}, err
}

// Focal is the focal loss of Lin and others (2017), -(1-p)^gamma * log(p), where p is the
// probability of the true class. It turns training towards the images that are still hard, which
// helps rare classes. A gamma of 2 is usual, and 0 is cross-entropy.
func Focal(gamma float32) *Loss {
	return NewLoss(func(logits, targets *gorgonia.Node) (*gorgonia.Node, error) {
		if !(gamma >= 0) {
			return nil, fmt.Errorf("the focal loss's gamma is %g; it must be at least 0", gamma)
		}
		must := gorgonia.Must
		surprise := CrossEntropy(logits, targets) // -log(p)
		doubt := must(gorgonia.Sub(gorgonia.NewConstant(float32(1)), must(gorgonia.Exp(must(gorgonia.Neg(surprise))))))
		doubt = must(gorgonia.Add(doubt, gorgonia.NewConstant(float32(1e-12)))) // A power under 1 has no slope at 0.
		return gorgonia.HadamardProd(must(gorgonia.Pow(doubt, gorgonia.NewConstant(gamma))), surprise)
	})
}

// CrossEntropy writes each image's -log(softmax(logits)) at its target, without overflow, for use
// in a [LossExpression].
func CrossEntropy(logits, targets *gorgonia.Node) *gorgonia.Node {
	must := gorgonia.Must
	shifted := must(gorgonia.BroadcastSub(logits, must(gorgonia.Max(logits, 1)), nil, []byte{1}))
	logSum := must(gorgonia.Log(must(gorgonia.Sum(must(gorgonia.Exp(shifted)), 1))))
	return must(gorgonia.Sub(logSum, must(gorgonia.Sum(must(gorgonia.HadamardProd(shifted, targets)), 1))))
}
