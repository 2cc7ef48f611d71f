package data_test

import (
	"context"
	"fmt"
	"image"
	"log"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
)

func Example() {
	ctx := context.Background()
	set, err := sample.Digits() // or data.Open("photos")
	if err != nil {
		log.Fatal(err)
	}
	set, err = set.Prepare(ctx, data.Preprocess{Height: 28, Width: 28, Channels: 1}, data.PrepareConfig{})
	if err != nil {
		log.Fatal(err)
	}
	train, val, err := set.Split(data.SplitConfig{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(train.Len(), "to train on and", val.Len(), "held out")

	loader, err := data.NewLoader(train, data.LoaderConfig{Batch: 3000, Shuffle: true, Augment: []data.Augmentation{data.Warp(0.1)}})
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(batch.Labels), "labels and", len(batch.Images), "values")
	}
	// Output:
	// 4000 to train on and 1000 held out
	// 3000 labels and 2352000 values
	// 1000 labels and 784000 values
}

func ExamplePreprocess_FromImage() {
	p := data.Preprocess{Height: 1, Width: 2, Channels: 3, Mean: []float32{0.5}, Std: []float32{0.5}}
	tensor := make([]float32, p.Len())
	black := image.NewGray(image.Rect(0, 0, 640, 480))
	if err := p.FromImage(tensor, black); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor)
	// Output: [-1 -1 -1 -1 -1 -1]
}

// Images can come from anywhere, such as a database or an object store.
func ExampleNew() {
	fetch := func(key string) func() ([]byte, error) {
		return func() ([]byte, error) { return data.ReadFile(key) }
	}
	set, err := data.New([]data.Example{
		{Name: "scan-1", Class: "sound", Group: "batch 7", Read: fetch("scan-1.png")},
		{Name: "scan-2", Class: "cracked", Group: "batch 8", Read: fetch("scan-2.png")},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Classes())
	// Output: [cracked sound]
}
