package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/zoo"
)

func ExampleFit() {
	images, err := sample.Digits() // Or data.Open("photos").
	if err != nil {
		log.Fatal(err)
	}
	net := nn.Sequential(
		nn.Conv(16, 5), nn.BatchNorm(), nn.ReLU(), nn.AvgPool(2),
		nn.Dropout(0.2), nn.Dense(len(images.Classes())),
	)
	model, err := train.Fit(context.Background(), net, images, train.Epochs(2), train.Size(14, 14), train.Augment(data.Warp(0.05)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Labels, model.Scores.Accuracy > 0.8)
	// Output: [0 1 2 3 4 5 6 7 8 9] true
}

func ExampleFineTune() {
	ctx := context.Background()
	digitReader, err := zoo.Open(ctx, "zoo/lenet5")
	if err != nil {
		log.Fatal(err)
	}
	clothes, err := sample.Fashion()
	if err != nil {
		log.Fatal(err)
	}
	model, err := train.FineTune(ctx, digitReader, clothes, train.Freeze(nn.Backbone))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(model.Labels), model.Scores.Accuracy > 0.5)
	// Output: 10 true
}

func ExampleEvaluate() {
	ctx := context.Background()
	model, err := zoo.Open(ctx, "zoo/lenet5")
	if err != nil {
		log.Fatal(err)
	}
	images, err := sample.Digits()
	if err != nil {
		log.Fatal(err)
	}
	result, err := train.Evaluate(ctx, model, images)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.PerClass[7].Class, result.PerClass[7].Recall > 0.95)
	// Output: 7 true
}
