// A roofline profile: each step's time, beside the limit that the measured peak and bandwidth set.

package cpu

import (
	"time"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// Profile implements [backend.Plan].
func (r *runner) Profile(run func()) []backend.LayerTime {
	for _, s := range r.steps {
		s.Calls.Store(0)
		s.Elapsed.Store(0)
	}
	r.profiling, r.runs = true, 0
	run()
	r.profiling = false

	peak, bandwidths := r.measurePeak(), map[int]float64{}
	var rows []backend.LayerTime
	for _, s := range r.steps {
		if s.Calls.Load() == 0 {
			continue
		}
		values, level := 0, 1<<12
		for _, b := range s.Uses {
			values += b.Size
		}
		for level < min(values/r.Threads(), 1<<24)/2 {
			level *= 4
		}
		if bandwidths[level] == 0 {
			bandwidths[level] = r.measureBandwidth(level)
		}
		traffic := float64(values) * float64(s.Calls.Load()) / float64(r.runs)
		limit := max(s.Products*float64(r.signature.Batch)/peak, traffic/bandwidths[level])
		rows = append(rows, backend.LayerTime{
			Name: s.Name, Pass: s.Pass, Algorithm: s.Algorithm, Time: time.Duration(s.Elapsed.Load() / r.runs), Limit: time.Duration(limit * 1e9),
		})
	}
	return rows
}

// fastest is the team's best rate at a task that does so much work.
func (r *runner) fastest(work float64, task func(w *plan.Worker, thread int)) (perSecond float64) {
	for range 5 {
		start := time.Now()
		r.team.Each(r.Threads(), task)
		perSecond = max(perSecond, work*float64(r.Threads())/time.Since(start).Seconds())
	}
	return perSecond
}

// measurePeak gives multiplications a second, on operands in the first-level cache.
func (r *runner) measurePeak() float64 {
	const depth, repeats = 512, 2000
	kernels := r.team.Workers[0].Set
	width := kernels.MaxWidth()
	rows, zeros := kernels.TileRows(width/kernels.Lanes), make([]int32, depth)
	return r.fastest(float64(rows*width*depth*repeats), func(w *plan.Worker, _ int) {
		values := w.Take(width)
		clear(values)
		w.Gemm(&kernel.Gemm{A: values, B: values, C: values, Rows: zeros[:rows], Out: zeros, Depth: zeros, Width: width, Repeats: repeats})
	})
}

// measureBandwidth gives values read or written a second, when each thread works on so many.
func (r *runner) measureBandwidth(values int) float64 {
	memory, repeats := plan.Filled(values*r.Threads(), 1), max(1<<23/values, 1)
	return r.fastest(float64(values*repeats), func(_ *plan.Worker, thread int) {
		own := memory[thread*values:][:values]
		for range repeats {
			copy(own[values/2:], own)
		}
	})
}
