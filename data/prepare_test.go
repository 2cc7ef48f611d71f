package data

import (
	"fmt"
	"image"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

// tensorsOf runs an epoch with no augmentation.
func tensorsOf(t *testing.T, set *Set) (tensors []float32) {
	t.Helper()
	for batch, err := range must(NewLoader(set, LoaderConfig{Batch: 3})).Epoch(t.Context(), 0, 0) {
		expect.NoError(t, err)
		tensors = append(tensors, batch.Images...)
	}
	return tensors
}

// expectPredictionsPixels compares a prepared set's tensors with those that its files give a prediction.
func expectPredictionsPixels(t *testing.T, name string, set *Set, tensors []float32) {
	t.Helper()
	p, want := set.preprocess, make([]float32, set.preprocess.Len())
	for i := range set.Len() {
		expect.NoError(t, p.FromBytes(want, must(set.Bytes(i))))
		if !slices.Equal(tensors[i*p.Len():][:p.Len()], want) {
			t.Errorf("%s: image %d differs from a prediction's", name, i)
		}
	}
}

func TestALargePhotoIsReadOnceAndGivesThePixelsOfAPrediction(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("photos beyond the cache are decoded again on this system")
	}
	const count = 20 // more than one round of the profile
	photos, folder := datatest.NewPhotos(count), t.TempDir()
	t.Setenv("TMPDIR", folder)
	for _, p := range []Preprocess{
		{Height: 28, Width: 28, Channels: 1}, {Height: 100, Width: 120, Channels: 1, Fit: Pad},
		{Height: 224, Width: 224, Channels: 3, Fit: Crop, CropFraction: 0.875, Filter: Bicubic},
	} {
		for _, cached := range []int{count, 2} {
			name, set := fmt.Sprint(p, cached), must(OpenFS(photos))
			likely := p
			likely.Channels = 3
			_, sample := set.Subset([]int{0, 5, 6, 19}).ProfileFor(likely)
			set = must(set.Prepare(t.Context(), p, PrepareConfig{CacheBytes: int64(cached * p.Len()), Earlier: sample}))
			set.Report()
			tensors := tensorsOf(t, set)
			again := must(set.Prepare(t.Context(), p, PrepareConfig{Again: true}))
			expect.Equal(t, name+": cached again", slices.Equal(tensorsOf(t, again), tensors), true)
			expect.Equal(t, name+": photos by reads", photos.TakeReads(), map[int]int{1: count})
			expect.Equal(t, name+": in memory", set.dropping(func(it item) bool { return it.pixels == nil }).Len(), cached)
			expectPredictionsPixels(t, name, set, tensors)
			photos.TakeReads()
		}
	}
	expect.Equal(t, "files left behind", must(filepath.Glob(filepath.Join(folder, "*"))), nil)
}

func TestPhotosAreDecodedAgainIfNothingCanKeepThem(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	photos := datatest.NewPhotos(4)
	set := must(OpenFS(photos))
	_, otherSize := set.Subset([]int{0}).ProfileFor(Preprocess{Height: 9, Width: 9, Channels: 3})
	photos.TakeReads()
	set = must(set.Prepare(t.Context(), tiny, PrepareConfig{CacheBytes: int64(tiny.Len()), Earlier: otherSize}))
	tensors := tensorsOf(t, set)
	expect.Equal(t, "photos by reads", photos.TakeReads(), map[int]int{1: 1, 2: 3})
	expectPredictionsPixels(t, "no room", set, tensors)
}

// A decoder gives each model its own scale, and a grey one no colour. Whatever size a model had, its
// fingerprints must know the same pictures, saved again, for a model of any other.
func TestFingerprintsHardlyDependOnTheModelsInput(t *testing.T) {
	var originals, copies []Example
	for i := range 12 {
		size := []image.Point{{160, 120}, {301, 203}, {640, 480}, {1100, 700}}[i%4]
		var img image.Image = datatest.Scene(i, size.X, size.Y) // plain, so with a hue
		if i%3 > 0 {
			large, texture := image.NewGray(image.Rectangle{Max: size}), datatest.Texture(uint64(i))
			draw.ApproxBiLinear.Scale(large, large.Rect, texture, texture.Rect, draw.Src, nil)
			img = large
		}
		file := datatest.JPEG(img)
		original, saved := exampleOfFile(file), exampleOfFile(datatest.JPEG(must(Decode(file))))
		original.Class, saved.Class = "a", "a"
		originals, copies = append(originals, *original), append(copies, *saved)
	}
	inputs := []Preprocess{
		{Height: 1200, Width: 1200, Channels: 3}, // decoded in full
		{Height: 8, Width: 8, Channels: 1}, {Height: 64, Width: 64, Channels: 1, Fit: Pad}, {Height: 224, Width: 224, Channels: 3, Fit: Crop},
	}
	sets := func(examples []Example) (sets []*Set) {
		for _, p := range inputs {
			sets = append(sets, must(must(New(examples)).Prepare(t.Context(), p, PrepareConfig{CacheBytes: -1})))
		}
		return sets
	}
	trained, scored := sets(originals), sets(copies)
	for k, set := range trained {
		seen := Seen{Fingerprints: set.encodedFingerprints()}
		for j, other := range scored {
			expect.Equal(t, fmt.Sprint("copies unknown at ", inputs[j], " after ", inputs[k]), other.Unseen(seen).names(), []string{})
		}
		for i, it := range set.items {
			own, full := it.fingerprints[0].Chroma, trained[0].items[i].fingerprints[0].Chroma
			if max(own[0]-full[0], full[0]-own[0], own[1]-full[1], full[1]-own[1]) > 2 {
				t.Errorf("at %v image %d has the chroma %v, and in full %v", inputs[k], i, own, full)
			}
		}
	}
}
