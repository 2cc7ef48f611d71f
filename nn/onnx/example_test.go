package onnx_test

import (
	"fmt"
	"log"

	"github.com/cnn/cnn/nn/onnx"
)

// A file from PyTorch or Keras states neither its preprocessing nor its labels. An export states both.
func Example() {
	scaling, err := onnx.Scaling("imagenet")
	if err != nil {
		log.Fatal(err)
	}
	model, err := onnx.Import("testdata/branches.dynamo.onnx",
		onnx.Preprocess(scaling), onnx.Labels("ant", "bee", "cat", "dog", "eel"))
	if err != nil {
		log.Fatal(err)
	}
	file, err := onnx.Encode(model) // onnx.Export writes it to a path.
	if err != nil {
		log.Fatal(err)
	}
	again, err := onnx.Decode(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(again.Input(), again.Labels, again.Preprocess.Mean)
	// Output: 19x13x3 [ant bee cat dog eel] [0.485 0.456 0.406]
}
