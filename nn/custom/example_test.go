package custom_test

import (
	"context"
	"fmt"
	"log"

	"gorgonia.org/gorgonia"

	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/custom"
	"github.com/cnn/cnn/train"
)

// A PReLU, whose slope below zero is learnt for each value, between two fast layers.
func ExampleRegister() {
	prelu := custom.Register("prelu", func(s *custom.Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
		must := gorgonia.Must
		slope := s.Weight("slope", custom.Constant(0.25), 1, x.Shape()[1])
		above := must(gorgonia.Rectify(x))
		below := must(gorgonia.Sub(x, above))
		return gorgonia.Add(above, must(gorgonia.BroadcastHadamardProd(below, slope, nil, []byte{0})))
	})
	net := nn.Sequential(nn.Dense(64), prelu, nn.Dense(nn.Classes))

	digits, err := sample.Digits()
	if err != nil {
		log.Fatal(err)
	}
	model, err := train.Fit(context.Background(), net, digits, train.Epochs(2), train.Augment())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Weights()["custom1.slope"].Shape(), model.Scores.Accuracy > 0.8)
	// Output: (1, 64) true
}

// Cross-entropy, with a penalty on large logits.
func ExampleNewLoss() {
	modest := custom.NewLoss(func(logits, targets *gorgonia.Node) (*gorgonia.Node, error) {
		must := gorgonia.Must
		size := must(gorgonia.Mean(must(gorgonia.Square(logits)), 1))
		penalty := must(gorgonia.Mul(size, gorgonia.NewConstant(float32(0.01))))
		return gorgonia.Add(custom.CrossEntropy(logits, targets), penalty)
	})

	digits, err := sample.Digits()
	if err != nil {
		log.Fatal(err)
	}
	net := nn.Sequential(nn.Dense(64), nn.ReLU(), nn.Dense(nn.Classes))
	model, err := train.Fit(context.Background(), net, digits, train.WithLoss(modest), train.Epochs(2), train.Augment())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Scores.Accuracy > 0.8)
	// Output: true
}
