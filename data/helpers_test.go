package data

import (
	"fmt"
	"image"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

var tiny = Preprocess{Height: 8, Width: 8, Channels: 3}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func prepare(t testing.TB, set *Set, p Preprocess) *Set {
	t.Helper()
	prepared, err := set.Prepare(t.Context(), p, PrepareConfig{})
	expect.NoError(t, err)
	return prepared
}

func load(t testing.TB, path string) *Set {
	t.Helper()
	set, err := Open(path)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, set.Close()) })
	return prepare(t, set, tiny)
}

// partsAndClasses lists each image's part and class.
func partsAndClasses(set *Set) string {
	var entries []string
	for _, it := range set.items {
		entries = append(entries, string(it.Part)+":"+set.classes[it.label])
	}
	return strings.Join(entries, " ")
}

// scenes makes a prepared set with so many different pictures in each class.
func scenes(t testing.TB, counts ...int) *Set {
	t.Helper()
	var examples []Example
	for class, count := range counts {
		for range count {
			examples = append(examples, Example{Class: fmt.Sprint(class), Image: datatest.Scene(len(examples), 12, 12)})
		}
	}
	return prepare(t, must(New(examples)), tiny)
}

func tensorOf(p Preprocess, img image.Image) []float32 {
	tensor := make([]float32, p.Len())
	return must(tensor, p.FromImage(tensor, img))
}
