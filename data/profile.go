package data

import (
	"context"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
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

// profiler decodes each image of a sample once, and keeps what Prepare would make of the large ones.
type profiler struct {
	*Set
	stats        map[int]imageStats // by image; zero if it cannot be read
	grey, colour *Set               // prepared, since only the whole sample tells which is wanted
	room         int                // for so many more images in those
}

func (s *Set) newProfiler(likely Preprocess, keptBytes int64) *profiler {
	p := &profiler{Set: s, stats: map[int]imageStats{}, grey: s.with(nil), colour: s.with(nil)}
	p.grey.preprocess, p.colour.preprocess = likely, likely
	p.grey.preprocess.Channels, p.colour.preprocess.Channels = 1, 3
	p.room = int(keptBytes / int64(p.grey.preprocess.Len()+p.colour.preprocess.Len()))
	return p
}

// measure looks at the images that can be read. The others are for Prepare to report.
func (p *profiler) measure(indices []int) (stats []imageStats) {
	fresh := slices.DeleteFunc(slices.Clone(indices), func(i int) bool { _, known := p.stats[i]; return known })
	type result struct {
		stats        imageStats
		grey, colour decoded
	}
	results, greyTarget, target := make([]result, len(fresh)), p.grey.preprocess.target(), p.colour.preprocess.target()
	_ = inParallel(context.Background(), len(fresh), nil, func(r *imaging.Resizer, k int) {
		var one result
		found, err := p.items[fresh[k]].describe(r, target, func(pic *imaging.Picture) {
			if width, height := pic.Size(); k < p.room && isLarge(width, height, target) {
				one.grey.pixels, one.colour.pixels = resized(r, pic, greyTarget), resized(r, pic, target)
			}
		}, func(pic *imaging.Picture) { one.stats = statsOf(r, pic) })
		if one.grey.description, one.colour.description = found, found; err == nil {
			results[k] = one
		}
	})
	for k, i := range fresh {
		if p.stats[i] = results[k].stats; results[k].grey.pixels != nil {
			it := p.items[i]
			p.grey.items = append(p.grey.items, item{it.Example, &results[k].grey, it.label, it.labels})
			p.colour.items = append(p.colour.items, item{it.Example, &results[k].colour, it.label, it.labels})
			p.room--
		}
	}
	for _, i := range indices {
		if one := p.stats[i]; one.width > 0 {
			stats = append(stats, one)
		}
	}
	return stats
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
func (p *profiler) anyClassHasColour(order []int) bool {
	stats := p.measure(p.firstOfEachClass(order, profileImagesAClass))
	return slices.ContainsFunc(stats, func(one imageStats) bool { return one.colour })
}

// sample looks at the first images of an order: fewer of them if they are large, and so slow to decode.
func (p *profiler) sample(order []int) (stats []imageStats) {
	var pixels int64
	for round := range slices.Chunk(order[:min(len(order), profileImages)], profileRound) {
		for _, one := range p.measure(round) {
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
	return s.newProfiler(Preprocess{Height: profileSide, Width: profileSide, Range16: s.Range16()}, 0).profile()
}

// ProfileFor is [Set.Profile] for a caller who expects to prepare the set for likely, but for its
// channels, its scaling and its 16-bit range. It also gives the sample's large photos, as [PrepareConfig].Earlier.
func (s *Set) ProfileFor(likely Preprocess) (Profile, []*Set) {
	if likely.Validate() != nil {
		return s.Profile(), nil // Prepare will say what is wrong.
	}
	likely.Range16 = s.Range16()
	p := s.newProfiler(likely, limit.CacheBytes()/4)
	return p.profile(), []*Set{p.grey, p.colour}
}

func (p *profiler) profile() Profile {
	order := p.profileOrder()
	stats := p.sample(order)
	profile := Profile{Images: p.Len(), Classes: len(p.classes), Range16: p.colour.preprocess.Range16}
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
	profile.Grey = !all.colour && !p.anyClassHasColour(order)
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
