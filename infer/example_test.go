package infer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/zoo"
)

func Example() {
	ctx := context.Background()
	model, err := zoo.Open(ctx, "zoo/lenet5")
	if err != nil {
		log.Fatal(err)
	}
	predictor, err := infer.New(model, infer.Top(3))
	if err != nil {
		log.Fatal(err)
	}
	digits, err := sample.Digits()
	if err != nil {
		log.Fatal(err)
	}
	picture, err := digits.Image(0)
	if err != nil {
		log.Fatal(err)
	}
	prediction, err := predictor.PredictImage(ctx, picture)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prediction.Label == digits.Classes()[digits.Label(0)], len(prediction.Top))
	// Output: true 3
}
