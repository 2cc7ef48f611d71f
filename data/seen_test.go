package data

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func noisy(img *image.Gray, amount int, random *rand.Rand) *image.Gray {
	img = &image.Gray{Pix: slices.Clone(img.Pix), Stride: img.Stride, Rect: img.Rect}
	for i, level := range img.Pix {
		img.Pix[i] = uint8(min(max(int(level)+random.IntN(2*amount+1)-amount, 0), 255))
	}
	return img
}

func TestCopiesTurnedByAnyAngleAreMostlyKnown(t *testing.T) {
	var examples []Example
	for seed := range uint64(50) {
		sin, cos := math.Sincos(0.12 * float64(seed+1))
		original, turned := datatest.Texture(seed), image.NewGray(image.Rect(0, 0, 64, 64))
		draw.BiLinear.Transform(turned, f64.Aff3{cos, -sin, 32 - 32*cos + 32*sin, sin, cos, 32 - 32*sin - 32*cos}, original, original.Rect, draw.Src, nil)
		class := fmt.Sprint(seed % 2)
		examples = append(examples, Example{Class: class, Image: original}, Example{Class: class, Part: Test, Image: turned})
	}
	set := prepare(t, must(New(examples)), tiny)
	if missed := must(set.Only(Test).Apart(set.Only(Train), "")).Len(); missed > 2 {
		t.Errorf("%d of 50 turned copies would be scored", missed)
	}
}

func TestAPlainShapeInAnotherHueIsNoCopy(t *testing.T) {
	box := func(ground color.Color) image.Image {
		img := datatest.Plain(ground, 32, 32)
		draw.Draw(img, image.Rect(6, 8, 20, 18), image.White, image.Point{}, draw.Src)
		return img
	}
	set := prepare(t, must(New([]Example{
		{Name: "teal", Class: "a", Image: box(color.RGBA{0, 70, 80, 255})},
		{Name: "lighter", Class: "a", Part: Test, Image: box(color.RGBA{0, 100, 115, 255})},
		{Name: "grey", Class: "a", Part: Test, Image: box(color.Gray{50})},
		{Name: "brown", Class: "a", Part: Test, Image: box(color.RGBA{80, 40, 10, 255})},
	})), tiny)
	expect.Equal(t, "scored", must(set.Only(Test).Apart(set.Only(Train), "")).names(), []string{"brown"})
}

// Pictures that are all alike are no copies of each other, and must keep their held-out images.
func TestAlikeClassesKeepTheirHeldOutImages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, paint := range map[string]func(class int) image.Image{
		"a prototype and noise": func(class int) image.Image { return noisy(datatest.Texture(uint64(class)), 40, random) },
		"a fixed camera": func(class int) image.Image {
			img := noisy(datatest.Texture(9), 4, random)
			for range 3 * class { // With fewer flaws, some pictures would be near copies in truth.
				flaw := image.Rect(0, 0, 3+random.IntN(5), 3+random.IntN(5)).Add(image.Pt(random.IntN(56), random.IntN(56)))
				draw.Draw(img, flaw, image.White, image.Point{}, draw.Src)
			}
			return img
		},
	} {
		var examples []Example
		for i := range 240 {
			examples = append(examples, Example{Class: fmt.Sprint(i % 2), Part: []Part{Train, Test}[i/200], Image: paint(i % 2)})
		}
		set := prepare(t, must(New(examples)), tiny)
		_, own := split(t, set, SplitConfig{})
		expect.Equal(t, name+", the test part", own.Only(Test).Counts(), []int{20, 20})
		train, val := split(t, set, SplitConfig{Fraction: 0.2})
		expect.Equal(t, name+", at random", val.Counts(), []int{20, 20})
		seen := Seen{}.After(train, val)
		expect.Equal(t, name+", in evaluation", set.Only(Train).Unseen(seen).names(), val.names())
		_, again := split(t, set, SplitConfig{Fraction: 0.2, Seen: seen, Seed: 1})
		expect.Equal(t, name+", in fine-tuning", again.names(), val.names())
	}
}

func TestOneChangeMovesFewHeldOutImages(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, c := range map[string]struct {
		paint func(i int) image.Image
		most  int // of 20
	}{
		"different pictures": {func(i int) image.Image { return datatest.Texture(uint64(i)) }, 2},
		// An end of each of the four held-out blocks may move.
		"one scene throughout": {func(int) image.Image { return noisy(datatest.Texture(0), 3, random) }, 4},
	} {
		var examples []Example
		for i := range 100 {
			examples = append(examples, Example{Name: fmt.Sprint(i), Class: fmt.Sprint(i / 50), Image: c.paint(i)})
		}
		all := prepare(t, must(New(examples)), tiny)
		_, before := split(t, all, SplitConfig{})
		for i := 0; i < len(examples); i += 3 {
			relabelled := all.with(slices.Clone(all.items))
			relabelled.items[i].label ^= 1
			for _, changed := range []*Set{relabelled, all.with(slices.Delete(slices.Clone(all.items), i, i+1))} {
				_, after := split(t, changed, SplitConfig{})
				if moved := before.Without(after.Hashes()); moved.Len() > c.most {
					t.Errorf("%s: a change to image %d takes %q out of the held-out images", name, i, moved.names())
				}
			}
		}
	}
}

func TestPrepareAgainCachesAPartOfALargerSet(t *testing.T) {
	set := must(FromImages([]image.Image{datatest.Texture(1), datatest.Texture(2)}, []string{"a", "b"}))
	part := must(set.Prepare(t.Context(), tiny, PrepareConfig{CacheBytes: int64(tiny.Len())})).Subset([]int{1})
	again := must(part.Prepare(t.Context(), tiny, PrepareConfig{Again: true}))
	expect.Equal(t, "cached", []bool{part.cached(), again.cached()}, []bool{false, true})
}
