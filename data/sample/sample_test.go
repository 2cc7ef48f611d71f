package sample_test

import (
	"fmt"
	"log"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
)

func describe(set *data.Set, err error) {
	if err != nil {
		log.Fatal(err)
	}
	profile := set.Profile()
	fmt.Printf("%q\n", set.Classes())
	fmt.Println("train", set.Only(data.Train).Counts())
	fmt.Println("test", set.Only(data.Test).Counts())
	fmt.Println(profile.Height, profile.Width, "light on dark:", profile.LightOnDark)
}

func ExampleDigits() {
	describe(sample.Digits())
	// Output:
	// ["0" "1" "2" "3" "4" "5" "6" "7" "8" "9"]
	// train [400 400 400 400 400 400 400 400 400 400]
	// test [100 100 100 100 100 100 100 100 100 100]
	// 28 28 light on dark: true
}

func ExampleFashion() {
	describe(sample.Fashion())
	// Output:
	// ["T-shirt/top" "Trouser" "Pullover" "Dress" "Coat" "Sandal" "Shirt" "Sneaker" "Bag" "Ankle boot"]
	// train [160 160 160 160 160 160 160 160 160 160]
	// test [50 50 50 50 50 50 50 50 50 50]
	// 28 28 light on dark: true
}
