package nn

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/cnn/cnn/data"
)

// Mixed precision: a few layers usually make most of int8's noise, such as those behind a transformer's outliers.

// mostNoise is the [comparison.noise] up to which a model loses well under a point of accuracy.
const mostNoise = 0.05

// keepNoisiestInFloat takes layers out of int8, the noisiest first, until the model is close to the float one.
func (q quantizer) keepNoisiestInFloat(first attempt) (attempt, error) {
	if first.closeEnough() {
		return first, nil
	}
	variances, err := q.layerVariances(first.model.ranges)
	if err != nil {
		return first, err
	}
	layers := slices.Sorted(maps.Keys(variances))
	slices.SortStableFunc(layers, func(a, b string) int { return cmp.Compare(variances[b], variances[a]) })
	left := func() (sum float64) {
		for _, name := range layers {
			sum += variances[name]
		}
		return sum
	}
	latest, chosen := first, maps.Clone(first.model.ranges)
	for !latest.closeEnough() {
		// The layers' variances add up, so the share of them to be rid of follows from the noise.
		share := min(0.9*mostNoise/latest.noise(), 0.8)
		if latest.noise() <= mostNoise { // A class is lost.
			share = 0.5
		}
		for target := share * share * left(); len(layers) > 0 && left() >= target; layers = layers[1:] {
			delete(chosen, layers[0])
		}
		if len(layers) == 0 {
			return first, cmp.Or(first.checkKept(), errors.New("int8 would change this model's answers, in any of its layers; keep it in fp32 or bf16"))
		}
		if latest, err = q.try(maps.Clone(chosen)); err != nil {
			return first, err
		}
	}
	return latest, nil
}

func (c comparison) closeEnough() bool { return c.noise() <= mostNoise && c.checkKept() == nil }

// layerVariances gives the square of the noise that each layer makes when it alone is in int8, on a few of the images.
func (q quantizer) layerVariances(all layerRanges) (map[string]float64, error) {
	few, size, image := quantizer{float: q.float}, q.float.input.Size(), 0
	var sample data.Batch
	for batch, err := range q.images {
		if err != nil {
			return nil, err
		}
		for values := range slices.Chunk(batch.Images, size) {
			if image >= len(few.before)*len(q.before)/calibrationBatch {
				sample.Images, few.before = append(sample.Images, values...), append(few.before, q.before[image])
			}
			image++
		}
	}
	few.images = func(yield func(*data.Batch, error) bool) { yield(&sample, nil) }
	variances := map[string]float64{}
	for name, input := range all {
		alone, err := few.try(layerRanges{name: input})
		if err != nil {
			return nil, err
		}
		variances[name] = alone.noise() * alone.noise()
	}
	return variances, nil
}
