package data

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

var tiny = Preprocess{Height: 8, Width: 8, Channels: 3}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mentions(t testing.TB, message any, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(message), word) {
			t.Errorf("%q is not in: %v", word, message)
		}
	}
}

func env(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv(name) == "" {
		t.Skipf("%s is not set", name)
	}
	return os.Getenv(name)
}

// scene draws a smooth picture that is unlike any other seed's.
func scene(seed, width, height int) *image.RGBA {
	const side = 6
	random, pixels := rand.New(rand.NewPCG(uint64(seed), 7)), make([]uint8, side*side*3)
	for i := range pixels {
		pixels[i] = uint8(40 + random.IntN(176))
	}
	return resized(toImage(pixels, side, side, 3), Preprocess{Width: width, Height: height, Channels: 3}).(*image.RGBA)
}

func resized(img image.Image, p Preprocess) image.Image {
	return toImage(must(new(resizer).load(&Example{Image: img}, p)), p.Width, p.Height, p.Channels)
}

func plain(c color.Color, width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		img.Set(i%width, i/width, c)
	}
	return img
}

func pngOf(img image.Image) []byte {
	var file bytes.Buffer
	err := png.Encode(&file, img)
	return must(file.Bytes(), err)
}

func jpegOf(img image.Image) []byte {
	var file bytes.Buffer
	err := jpeg.Encode(&file, img, &jpeg.Options{Quality: 95})
	return must(file.Bytes(), err)
}

// files is a folder's content by path. A path that ends in a slash is an empty folder.
type files map[string][]byte

// pictures gives each path a different picture.
func pictures(paths ...string) files {
	content := files{}
	for i, path := range paths {
		content[path] = jpegOf(scene(i, 16, 16))
	}
	return content
}

func (f files) write(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	for path, content := range f {
		folder, name := filepath.Split(root + "/" + path)
		check(t, os.MkdirAll(folder, 0o700))
		if name != "" {
			check(t, os.WriteFile(folder+name, content, 0o600))
		}
	}
	return root
}

func prepare(t testing.TB, set *Set, p Preprocess) *Set {
	t.Helper()
	prepared, err := set.Prepare(t.Context(), p, PrepareConfig{})
	check(t, err)
	return prepared
}

func load(t testing.TB, path string) *Set {
	t.Helper()
	set, err := Open(path)
	check(t, err)
	t.Cleanup(func() { check(t, set.Close()) })
	return prepare(t, set, tiny)
}

// census lists each image's part and class.
func census(set *Set) string {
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
			examples = append(examples, Example{Class: fmt.Sprint(class), Image: scene(len(examples), 12, 12)})
		}
	}
	return prepare(t, must(New(examples)), tiny)
}

func tensorOf(p Preprocess, img image.Image) []float32 {
	tensor := make([]float32, p.Len())
	return must(tensor, p.FromImage(tensor, img))
}

// differences returns the mean and the largest difference.
func differences[T uint8 | float32](a, b []T) (mean, largest float64) {
	for i := range a {
		difference := float64(max(a[i], b[i]) - min(a[i], b[i]))
		mean, largest = mean+difference/float64(len(a)), max(largest, difference)
	}
	return mean, largest
}

func within[T uint8 | float32](t testing.TB, what string, got, want []T, tolerance float64) {
	t.Helper()
	if _, largest := differences(got, want); len(got) != len(want) || largest > tolerance {
		t.Errorf("%s: differs by %.4g, more than %g", what, largest, tolerance)
	}
}
