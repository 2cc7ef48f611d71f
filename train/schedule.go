package train

import "math"

// schedules give the share of the peak learning rate that applies when a share of the run is done.
var schedules = map[string]func(done float64) float64{
	"one-cycle": func(done float64) float64 {
		const peak, first = 0.2, 0.04
		return min(first+(1-first)*done/peak, (1-done)/(1-peak))
	},
	"cosine": func(done float64) float64 { return (1 + math.Cos(math.Pi*done)) / 2 },
	"step": func(done float64) float64 {
		switch {
		case done < 0.5:
			return 1
		case done < 0.75:
			return 0.1
		}
		return 0.01
	},
	"constant": func(float64) float64 { return 1 },
}
