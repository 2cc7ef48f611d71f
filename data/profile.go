package data

import (
	"context"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
)

// Profile is what a sample of the images looks like: enough to choose a [Preprocess] and a network.
type Profile struct {
	Images, Classes int
	Height, Width   int       // medians; 0 if no sampled image can be read
	Grey            bool      // no sampled image has colour
	LightOnDark     bool      // grey marks on a black background, as in MNIST, so Preprocess.LightOnDark may suit
	Range16         Range16   // see [Set.Range16]; the colours are measured in it
	Mean, Std       []float32 // of pixels in 0..1: one value if Grey, else three
}

const (
	profileImages       = 100
	profileRound        = 16
	profilePixels       = 150e6
	profileImagesAClass = 3
	profileSide         = 64 // larger pictures are reduced to this before they are measured
	greyTolerance       = 4  // compression leaves grey pictures this much colour
	blackBorder         = 32 // the mean border of a light-on-dark set is darker than this
)

// imageStats is what a Profile takes from one image.
type imageStats struct {
	width, height  int
	colour, light  bool // light is of the background
	border         int  // its mean level
	mean, meanOfSq [3]float64
}

// measure looks at the images that can be read. The others are for Prepare to report.
func (s *Set) measure(indices []int, range16 Range16) []imageStats {
	stats := make([]imageStats, len(indices))
	_ = inParallel(context.Background(), len(indices), nil, func(r *imaging.Resizer, i int) {
		_ = s.items[indices[i]].view(imaging.Target{Width: profileSide, Height: profileSide, Range16: imaging.Range16(range16)}, func(pic *imaging.Picture) {
			stats[i] = statsOf(r, pic)
		})
	})
	return slices.DeleteFunc(stats, func(one imageStats) bool { return one.width == 0 })
}

func (s *Set) profileOrder() []int { return newRandom(0, forProfiling, 0).Perm(s.Len()) }

// firstOfEachClass keeps at most so many images of each class from an order.
func (s *Set) firstOfEachClass(order []int, most int) (first []int) {
	taken := map[int]int{}
	for _, i := range order {
		if taken[s.Label(i)]++; taken[s.Label(i)] <= most {
			first = append(first, i)
		}
	}
	return first
}

// anyClassHasColour looks at a few images of every class, since colour may be all that marks a rare one.
func (s *Set) anyClassHasColour(order []int, range16 Range16) bool {
	stats := s.measure(s.firstOfEachClass(order, profileImagesAClass), range16)
	return slices.ContainsFunc(stats, func(one imageStats) bool { return one.colour })
}

// sample looks at the first images of an order: fewer of them if they are large, and so slow to decode.
func (s *Set) sample(order []int, range16 Range16) (stats []imageStats) {
	var pixels int64
	for round := range slices.Chunk(order[:min(len(order), profileImages)], profileRound) {
		for _, one := range s.measure(round, range16) {
			stats, pixels = append(stats, one), pixels+int64(one.width*one.height)
		}
		if pixels >= profilePixels {
			break
		}
	}
	return stats
}

// Profile decodes a small sample, the same each time.
func (s *Set) Profile() Profile {
	order, range16 := s.profileOrder(), s.Range16()
	stats := s.sample(order, range16)
	profile := Profile{Images: s.Len(), Classes: len(s.classes), Range16: range16}
	if len(stats) == 0 {
		return profile
	}

	var widths, heights []int
	var all imageStats
	for _, one := range stats {
		widths, heights = append(widths, one.width), append(heights, one.height)
		all.colour, all.light, all.border = all.colour || one.colour, all.light || one.light, all.border+one.border
		for c := range 3 {
			all.mean[c] += one.mean[c] / float64(len(stats))
			all.meanOfSq[c] += one.meanOfSq[c] / float64(len(stats))
		}
	}
	profile.Width, profile.Height = median(widths), median(heights)
	profile.Grey = !all.colour && !s.anyClassHasColour(order, range16)
	profile.LightOnDark = profile.Grey && !all.light && all.border < blackBorder*len(stats)
	for c := range 3 {
		const leastStd = 0.01 // so that it can always be divided by
		variance := max(all.meanOfSq[c]-all.mean[c]*all.mean[c], leastStd*leastStd)
		profile.Mean, profile.Std = append(profile.Mean, float32(all.mean[c])), append(profile.Std, float32(math.Sqrt(variance)))
	}
	if profile.Grey {
		profile.Mean, profile.Std = profile.Mean[:1], profile.Std[:1]
	}
	return profile
}

func statsOf(r *imaging.Resizer, pic *imaging.Picture) (one imageStats) {
	one.width, one.height = pic.Size()
	width := min(one.width, profileSide)
	pixels := r.Scale(pic, width, min(one.height, profileSide), 3)
	one.border, one.light = imaging.LightBackground(pixels, 3*width, 3)
	share := 1 / float64(len(pixels)/3)
	for pixel := range slices.Chunk(pixels, 3) {
		one.colour = one.colour || slices.Max(pixel)-slices.Min(pixel) > greyTolerance
		for c, level := range pixel {
			value := float64(level) / 255
			one.mean[c] += value * share
			one.meanOfSq[c] += value * value * share
		}
	}
	return one
}

// median sorts values and returns the middle one.
func median(values []int) int {
	slices.Sort(values)
	return values[len(values)/2]
}
