package zoo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func ExampleOpen() {
	model, err := zoo.Open(context.Background(), "zoo/lenet5")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Input(), model.Labels)
	// Output: 28x28x1 [0 1 2 3 4 5 6 7 8 9]
}

func ExampleArchitecture() {
	resnet, err := zoo.Architecture("resnet18")
	if err != nil {
		log.Fatal(err)
	}
	model, err := nn.Build(resnet, data.Preprocess{Height: 96, Width: 96, Channels: 3}, []string{"cat", "dog"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Weights()["layer2.0.downsample.0.weight"].Shape(), model.Weights()["fc.weight"].Shape())
	// Output: (128, 64, 1, 1) (2, 512)
}
