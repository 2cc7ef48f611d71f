package novelty

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// FewestImages is what it takes to tell how widely new images are spread.
const FewestImages = 5

// Calibrate sets the threshold so that 1 to 2% of new images are unfamiliar. It takes the novelty, at the present
// threshold, of images that the detector and its features did not learn from, and reports whether they were enough.
// Images that set the threshold before keep their share in it.
func (d *Detector) Calibrate(novelty []float32) bool {
	if len(novelty) < FewestImages {
		return false
	}
	share := float64(len(novelty)) / float64(len(novelty)+d.HeldOut)
	d.Threshold = max(d.Threshold*float32(1+share*(upperLimit(novelty)-1)), leastThreshold)
	d.HeldOut += len(novelty)
	return true
}

// leastThreshold keeps rounding from making images unfamiliar where all of a class are alike.
const leastThreshold = 20 * leastDistance

// upperLimit blends two estimates. A normal distribution's prediction limit is steady on tens of values, and widens
// as they get fewer. The sample's own quantile assumes no shape, and takes over as they get more.
func upperLimit(sample []float32) float64 {
	const ofNormal, ofSample, evenAt = 0.99, 0.985, 50
	values := make([]float64, len(sample))
	for i, value := range sample {
		values[i] = float64(value)
	}
	slices.Sort(values)
	n := float64(len(values))
	mean, deviation := stat.MeanStdDev(values, nil)
	normal := mean + deviation*math.Sqrt(1+1/n)*distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(ofNormal)
	own := stat.Quantile(min(ofSample*(n+1)/n, 1), stat.LinInterp, values, nil)
	return (n*own + evenAt*normal) / (n + evenAt)
}
