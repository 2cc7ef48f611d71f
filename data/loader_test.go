package data

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
)

const everything = "flip,vflip,rotate,warp,shift,crop,jitter,grey,tint,invert,cutout"

// collect copies an epoch's batches.
func collect(t *testing.T, set *Set, config LoaderConfig, epoch, first int) (batches []Batch) {
	t.Helper()
	for batch, err := range must(NewLoader(set, config)).Epoch(t.Context(), epoch, first) {
		expect.NoError(t, err)
		batches = append(batches, Batch{batch.Number, slices.Clone(batch.Images), slices.Clone(batch.Labels), slices.Clone(batch.Indices), slices.Clone(batch.Whole)})
	}
	return batches
}

func TestEveryImageComesOnceAsServingSeesIt(t *testing.T) {
	set := scenes(t, 20, 13)
	for _, size := range []int{1, 4, 32, 33, 100} {
		var seen []int
		for _, batch := range collect(t, set, LoaderConfig{Batch: size, Shuffle: true}, 0, 0) {
			for i, index := range batch.Indices {
				expect.Equal(t, "label", batch.Labels[i], set.Label(index))
				want := make([]float32, tiny.Len())
				expect.NoError(t, tiny.FromBytes(want, must(set.Bytes(index))))
				expect.Equal(t, "tensor", batch.Images[i*len(want):][:len(want)], want)
			}
			seen = append(seen, batch.Indices...)
		}
		expect.Equal(t, "shuffled", slices.IsSorted(seen), false)
		slices.Sort(seen)
		expect.Equal(t, "images, and different ones", []int{len(seen), len(slices.Compact(seen))}, []int{33, 33})
	}
	expect.Equal(t, "batches of nothing", len(collect(t, set.Subset(nil), LoaderConfig{Batch: 4}, 0, 0)), 0)
}

func TestBatchesDependOnlyOnSeedAndEpoch(t *testing.T) {
	set := scenes(t, 40, 30)
	config := LoaderConfig{Batch: 6, Shuffle: true, Seed: 5, Augment: must(ParseAugment(everything))}
	want := collect(t, set, config, 3, 0)
	expect.Equal(t, "resumed", collect(t, set, config, 3, 7), want[7:])
	expect.Equal(t, "the next epoch is the same", slices.Equal(collect(t, set, config, 4, 0)[0].Images, want[0].Images), false)

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	unprepared := prepare(t, set, Preprocess{Height: 1, Width: 1, Channels: 1})
	for _, budget := range []int64{-1, 5000} {
		streamed := must(unprepared.Prepare(t.Context(), tiny, PrepareConfig{CacheBytes: budget}))
		expect.Equal(t, "streamed on more threads", collect(t, streamed, config, 3, 0), want)
	}
}

func TestFilesAreReadOnceWithinTheCache(t *testing.T) {
	var reads atomic.Int32
	file := datatest.PNG(datatest.Scene(1, 9, 9))
	set := must(New(slices.Repeat([]Example{{Class: "a", Read: func() ([]byte, error) { reads.Add(1); return file, nil }}}, 10)))
	set = must(set.Prepare(t.Context(), tiny, PrepareConfig{CacheBytes: int64(7 * tiny.Len())}))
	collect(t, prepare(t, set, tiny), LoaderConfig{Batch: 4}, 0, 0)
	expect.Equal(t, "reads", reads.Load(), 10+3)
}

func TestCacheOutlivesTheSetThatMadeIt(t *testing.T) {
	view := scenes(t, 5).Subset([]int{3})
	for range 3 {
		runtime.GC()
		expect.Equal(t, "tensor", collect(t, view, LoaderConfig{Batch: 1}, 0, 0)[0].Images, tensorOf(tiny, datatest.Scene(3, 12, 12)))
	}
}

func TestLoaderStopsAndStartsAgain(t *testing.T) {
	set := must(must(Open(datatest.Pictures("a/1.jpg", "a/2.jpg", "b/1.jpg").Write(t))).Prepare(t.Context(), tiny, PrepareConfig{CacheBytes: -1}))
	loader := must(NewLoader(set, LoaderConfig{Batch: 1}))
	run := func(ctx context.Context) (batches int, err error) {
		for _, err = range loader.Epoch(ctx, 0, 0) {
			batches++
		}
		return batches, err
	}
	for _, err := range loader.Epoch(t.Context(), 0, 0) {
		expect.NoError(t, err)
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := run(ctx)
	expect.Equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	expect.Equal(t, "batches afterwards", must(run(t.Context())), 3)
	expect.NoError(t, os.Remove(set.Name(2)))
	_, err = run(t.Context())
	expect.Mentions(t, err, set.Name(2))
}

func TestLoaderAllocatesNothingPerBatch(t *testing.T) {
	loader := must(NewLoader(scenes(t, 300), LoaderConfig{Batch: 1, Shuffle: true, Augment: must(ParseAugment(everything))}))
	if allocations := testing.AllocsPerRun(3, func() {
		for _, err := range loader.Epoch(t.Context(), 0, 0) {
			expect.NoError(t, err)
		}
	}); allocations > 30 {
		t.Errorf("%v allocations for 300 batches", allocations)
	}
}

// augmented returns what some epochs make of one picture, in levels from 0 to 255.
func augmented(t *testing.T, img image.Image, channels int, text string, epochs int) (tensors [][]float32) {
	t.Helper()
	p := Preprocess{Height: img.Bounds().Dy(), Width: img.Bounds().Dx(), Channels: channels, Range: 255}
	set := prepare(t, must(FromImages([]image.Image{img}, []string{"a"})), p)
	for epoch := range epochs {
		tensors = append(tensors, collect(t, set, LoaderConfig{Batch: 1, Augment: must(ParseAugment(text))}, epoch, 0)[0].Images)
	}
	return tensors
}

func tally(tensors [][]float32) map[string]int {
	counts := map[string]int{}
	for _, tensor := range tensors {
		counts[fmt.Sprint(tensor)]++
	}
	return counts
}

func TestFlipsAndShiftsMovePixelsExactly(t *testing.T) {
	img := imaging.ToImage([]uint8{1, 2, 3, 4, 5, 6}, 3, 2, 1)
	expect.Equal(t, "two epochs of flips", tally(augmented(t, img, 1, "flip", 2)), map[string]int{"[1 2 3 4 5 6]": 1, "[3 2 1 6 5 4]": 1})
	ways := tally(augmented(t, img, 1, "flip,vflip", 400))
	for _, way := range []string{"[1 2 3 4 5 6]", "[3 2 1 6 5 4]", "[4 5 6 1 2 3]", "[6 5 4 3 2 1]"} {
		if ways[way] < 75 {
			t.Errorf("the four ways are not equally likely: %v", ways)
		}
	}
	shifts := tally(augmented(t, imaging.ToImage([]uint8{10, 20, 30, 40, 50}, 5, 1, 1), 1, "shift=0.4", 100))
	if len(shifts) != 5 || shifts["[20 10 10 20 30]"] == 0 || shifts["[30 40 50 50 40]"] == 0 {
		t.Errorf("shifts: %v", shifts)
	}
}

func TestCornersMoveAsFarAsAsked(t *testing.T) {
	c := change{random: rand.New(rand.NewPCG(1, 1)), size: imaging.Pt(300, 200)}
	for a, want := range map[Augmentation][]float32{WarpPixels(42): {42, 42}, Warp(0.1): {30, 20}, Shift(0.05): {15, 10}, WarpPixels(999): {75, 50}} {
		furthest := make([]float32, 2)
		for range 500 {
			c.draw([]Augmentation{a})
			for i, home := range imaging.Frame(c.size) {
				furthest[0] = max(furthest[0], float32(math.Abs(c.corners[i].X-home.X)))
				furthest[1] = max(furthest[1], float32(math.Abs(c.corners[i].Y-home.Y)))
			}
		}
		expect.Within(t, a.String(), furthest, want, 0.5)
	}
}

func TestMovesInventNoColour(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {40, 2}, {3, 31}, {16, 16}} {
		img := imaging.ToImage(slices.Repeat([]uint8{255, 0, 99}, size.X*size.Y), size.X, size.Y, 3)
		for _, channels := range []int{1, 3} {
			want := augmented(t, img, channels, "none", 1)[0]
			for _, got := range augmented(t, img, channels, "flip,rotate=180,warp=0.25,shift=0.5,crop=0", 30) {
				expect.Equal(t, "a plain picture", got, want)
			}
		}
	}
}

func TestJitterAndCutout(t *testing.T) {
	grey := imaging.ToImage(slices.Repeat([]uint8{100}, 64), 8, 8, 1)
	levels := slices.Concat(augmented(t, grey, 3, "jitter=0.2", 200)...)
	expect.Within(t, "least and most brightness", []float32{slices.Min(levels), slices.Max(levels)}, []float32{80, 120}, 2)
	var holes []int
	for _, tensor := range augmented(t, grey, 1, "cutout=0.5", 100) {
		holes = append(holes, len(slices.DeleteFunc(tensor, func(v float32) bool { return v != 0 })))
	}
	expect.Equal(t, "least and most pixels cut", []int{slices.Min(holes), slices.Max(holes)}, []int{4, 16})
}

func TestColourChangesReachTheirShareOfImages(t *testing.T) {
	const plain = "[200 100 50]"
	img := imaging.ToImage([]uint8{200, 100, 50}, 1, 1, 3)
	for text, changed := range map[string]string{"grey=0.25": "[124 124 124]", "invert=0.25": "[55 155 205]"} {
		counts := tally(augmented(t, img, 3, text, 400))
		expect.Equal(t, text+": all images", counts[plain]+counts[changed], 400)
		expect.Within(t, text+": changed images", []float32{float32(counts[changed])}, []float32{100}, 30)
	}
	tinted := augmented(t, img, 3, "tint=0.75", 400)
	expect.Within(t, "images with no tint", []float32{float32(tally(tinted)[plain])}, []float32{100}, 30)
	for channel, want := range [][]float32{{140, 255}, {70, 130}, {35, 65}} {
		var levels []float32
		for _, tensor := range tinted {
			levels = append(levels, tensor[channel])
		}
		expect.Within(t, "least and most level", []float32{slices.Min(levels), slices.Max(levels)}, want, 3)
	}
	expect.Equal(t, "a model of one channel", tally(augmented(t, img, 1, "grey=1,tint=1", 5)), map[string]int{"[124]": 5})
}

func TestParseAugment(t *testing.T) {
	expect.Equal(t, "list", must(ParseAugment(" Flip, warp = 42px,jitter ,")), []Augmentation{Flip(), WarpPixels(42), Jitter(0.2)})
	expect.Equal(t, "none", FormatAugment(must(ParseAugment("none"))), "none")
	for text, why := range map[string]string{
		"flop": "unknown", "warp=much": "not a number", "warp=0.5": "between 0 and 0.25", "warp=NaN": "between", "flip=1": "no amount", "crop=3px": "only warp",
	} {
		_, err := ParseAugment(text)
		expect.Mentions(t, err, why)
	}
}

func FuzzParseAugment(f *testing.F) {
	f.Add(everything)
	f.Add("warp=42px,shift=1e-3")
	f.Fuzz(func(t *testing.T, text string) {
		if list, err := ParseAugment(text); err == nil {
			expect.Equal(t, "round trip", must(ParseAugment(FormatAugment(list))), list)
			augmented(t, datatest.Scene(1, 7, 4), 3, text, 1)
		}
	})
}

// BenchmarkLoader reports the time that one core spends on one image.
func BenchmarkLoader(b *testing.B) {
	for _, p := range []Preprocess{{Height: 28, Width: 28, Channels: 1}, {Height: 64, Width: 64, Channels: 3}} {
		for _, text := range []string{"none", "flip", "warp", everything} {
			b.Run(fmt.Sprintf("%dx%dx%d/%s", p.Height, p.Width, p.Channels, text), func(b *testing.B) {
				w := must(NewLoader(prepare(b, scenes(b, 64), p), LoaderConfig{Batch: 64, Augment: must(ParseAugment(text))})).workers[0]
				tensor := make([]float32, p.Len())
				for i := 0; b.Loop(); i++ {
					_ = w.makeImage(tensor, i, i%64)
				}
			})
		}
	}
}
