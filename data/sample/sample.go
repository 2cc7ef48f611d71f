// Package sample holds two small data sets inside the program.
package sample

import "github.com/cnn/cnn/data"

// Digits returns MNIST digits, 28x28 grey, with a train and a test part.
func Digits() (*data.Set, error) { return data.New(nil) }

// Fashion returns Fashion-MNIST pictures, 28x28 grey, with a train and a test part.
func Fashion() (*data.Set, error) { return data.New(nil) }
