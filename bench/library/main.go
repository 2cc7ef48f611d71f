// Command library times the Go library's calls for bench/paths.py, and prints their seconds as JSON.
//
//	library MODEL OUT.zip IMAGE...
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: library MODEL OUT.zip IMAGE...")
	}
	ctx, out, paths := context.Background(), os.Args[2], os.Args[3:]
	model, err := zoo.Open(ctx, os.Args[1])
	check(err)
	predictor, err := infer.New(model)
	check(err)
	check(predictor.Warm())

	seconds := map[string]float64{}
	seconds["save"] = timed(func() error { return model.Save(out) })
	seconds["load"] = timed(func() error {
		_, err := nn.Load(out)
		return err
	})
	seconds["together"] = timed(func() error { return predict(ctx, predictor, paths) })
	seconds["singly"] = timed(func() (err error) {
		for i := range paths {
			err = errors.Join(err, predict(ctx, predictor, paths[i:i+1]))
		}
		return err
	})
	check(json.NewEncoder(os.Stdout).Encode(seconds))
}

func predict(ctx context.Context, predictor *infer.Predictor, paths []string) error {
	for _, result := range predictor.PredictFiles(ctx, paths) {
		if result.Err != nil {
			return result.Err
		}
	}
	return nil
}

func timed(work func() error) float64 {
	began := time.Now()
	check(work())
	return time.Since(began).Seconds()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
