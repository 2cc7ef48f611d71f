package stats

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// Summary describes the confidences of one group in one window. A figure that is undefined, for too
// few values or for values that are all the same, is nil.
type Summary struct {
	Label      string    `json:"label"` // the group: a label, unless Config.By says otherwise
	Start      time.Time `json:"start"`
	End        time.Time `json:"end"`
	Count      int       `json:"count"`
	Min        float64   `json:"min"`
	Max        float64   `json:"max"`
	Mean       float64   `json:"mean"`
	Median     float64   `json:"median"`
	Mode       float64   `json:"mode"`       // over steps of 0.01; the lowest if several tie
	StdDev     *float64  `json:"stddev"`     // of a sample, with n-1
	Skewness   *float64  `json:"skewness"`   // of a sample
	Kurtosis   *float64  `json:"kurtosis"`   // of a sample, in excess of a normal distribution's
	Unfamiliar *float64  `json:"unfamiliar"` // the share of the pictures, among those whose model can tell
	Final      bool      `json:"final"`      // false for the early summary that MinCount asks for
}

// summarise sorts values, of which there is at least one, and fills in the figures.
func summarise(values []float64) Summary {
	slices.Sort(values)
	n := len(values)
	s := Summary{
		Count:  n,
		Min:    values[0],
		Max:    values[n-1],
		Mean:   stat.Mean(values, nil),
		Median: (values[(n-1)/2] + values[n/2]) / 2,
		Mode:   mode(values),
	}
	if s.Min == s.Max { // Rounding would give equal values a tiny spread, and a wild shape.
		s.Mean, s.StdDev = s.Min, defined(n > 1, 0)
		return s
	}
	s.StdDev = defined(true, stat.StdDev(values, nil))
	s.Skewness = defined(n > 2, stat.Skew(values, nil))
	s.Kurtosis = defined(n > 3, stat.ExKurtosis(values, nil))
	return s
}

func defined(enough bool, figure float64) *float64 {
	if !enough || math.IsNaN(figure) || math.IsInf(figure, 0) {
		return nil
	}
	return &figure
}

// mode finds the longest run in sorted values. stat.Mode breaks ties at random, and a replay must
// give the same figures.
func mode(sorted []float64) float64 {
	var best, current float64
	var bestRun, run int
	for _, value := range sorted {
		if step := math.Round(value*100) / 100; step != current {
			current, run = step, 0
		}
		if run++; run > bestRun {
			best, bestRun = current, run
		}
	}
	return best
}
