package nn_test

import (
	"fmt"
	"log"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

func Example() {
	net := nn.Sequential(
		nn.Conv(16, 5), nn.BatchNorm(), nn.ReLU(), nn.AvgPool(2),
		nn.Dropout(0.5), nn.Dense(nn.Classes),
	)
	model, err := nn.Build(net, data.Preprocess{Height: 32, Width: 32, Channels: 3}, []string{"cat", "dog"})
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range model.Steps() {
		fmt.Println(step.Name, step.Output)
	}
	fmt.Println(model.Weights()["conv1.weight"].Shape())
	// Output:
	// conv1 32x32x16
	// batchnorm1 32x32x16
	// relu1 32x32x16
	// avgpool1 16x16x16
	// dropout1 16x16x16
	// dense1 1x1x2
	// (16, 3, 5, 5)
}

func ExampleModel_Adapt() {
	net := nn.Sequential(nn.Conv(8, 3), nn.ReLU(), nn.GlobalAvgPool(), nn.Dense(nn.Classes))
	old, err := nn.Build(net, data.Preprocess{Height: 32, Width: 32, Channels: 3}, []string{"cat", "dog"})
	if err != nil {
		log.Fatal(err)
	}
	_, changes, err := old.Adapt([]string{"dog", "fox", "wolf"}, data.Preprocess{Height: 64, Width: 64, Channels: 1}, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(changes.Kept, changes.Notes)
	// Output: [dog] [conv1 was adapted from 3-channel to 1-channel input.]
}
