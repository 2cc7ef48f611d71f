package onnx

import (
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// withoutLabels gives a file as other tools write it, and the numbers of its classes.
func withoutLabels(classes int) (content []byte, numbers []string) {
	for i := range classes {
		numbers = append(numbers, strconv.Itoa(i))
	}
	model := must(nn.Build(nn.Sequential(nn.Flatten(), nn.Dense(classes)), data.Preprocess{Height: 4, Width: 4, Channels: 1}, numbers))
	file := must(parse(must(Encode(model))))
	file.Metadata = slices.DeleteFunc(file.Metadata, func(entry *entryProto) bool { return entry.Key != preprocessKey })
	return must(file.marshal()), numbers
}

func TestNumberedOutputsAreMatchedOnlyWhereTheOrderIsCertain(t *testing.T) {
	ten, _ := withoutLabels(10)
	twelve, numbers := withoutLabels(12)
	unlabelled, path := must(Decode(twelve)), filepath.Join(t.TempDir(), "model.zip")
	Check(t, unlabelled.Save(path))
	for name, c := range map[string]struct {
		model   *nn.Model
		classes []string
		certain bool
	}{
		"ten":               {must(Decode(ten)), numbers[:10], true},
		"ten, from one":     {must(Decode(ten)), numbers[1:11], false},
		"twelve":            {unlabelled, numbers, false},
		"some of twelve":    {unlabelled, numbers[:5], false},
		"saved":             {must(nn.Load(path)), numbers, false},
		"exported":          {must(Decode(must(Encode(unlabelled)))), numbers, false},
		"named, as numbers": {must(Decode(twelve, Labels(numbers...))), numbers, true},
	} {
		if err := c.model.CheckClasses(c.classes); (err == nil) != c.certain {
			t.Errorf("%s: matching gave the error %v", name, err)
		}
		adapted, changes, err := c.model.Adapt(c.classes, c.model.Preprocess, 0)
		if err != nil || (changes.Kept != nil) != c.certain || adapted.CheckClasses(c.classes) != nil {
			t.Errorf("%s: adapting kept the rows of %q (%v)", name, changes.Kept, err)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
