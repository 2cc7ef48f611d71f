// Package sample holds two small data sets inside the program, for demonstrations and tests.
// Both have ten classes of 28x28 grey pictures, light on dark, and a train and a test part.
// CREDITS.md gives their sources and terms, and remake.py remakes them.
package sample

import (
	"embed"
	"io/fs"

	"github.com/cnn/cnn/data"
)

//go:embed digits fashion
var files embed.FS

// Digits returns handwritten digits from MNIST, by LeCun, Cortes and Burges: 4,000 to train on and
// 1,000 to test with. Both parts come from MNIST's training images.
func Digits() (*data.Set, error) { return open("digits") }

// Fashion returns pictures of clothes from Fashion-MNIST, by Zalando Research: 1,600 of its
// training images and 500 of its test images.
func Fashion() (*data.Set, error) {
	set, err := open("fashion")
	if err != nil {
		return nil, err
	}
	return set.Rename([]string{"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"})
}

func open(name string) (*data.Set, error) {
	folder, err := fs.Sub(files, name)
	if err != nil {
		return nil, err
	}
	return data.OpenFS(folder)
}
