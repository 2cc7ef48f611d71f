package cpu

import (
	"time"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/kernel"
)

// Profile calls run, which should use the plan on full batches, and reports the mean time of each step.
func (p *plan) Profile(run func()) []backend.LayerTime {
	for _, s := range p.steps {
		s.calls.Store(0)
		s.elapsed.Store(0)
	}
	p.profiling, p.runs = true, 0
	run()
	p.profiling = false

	peak, bandwidths := p.measurePeak(), map[int]float64{}
	var rows []backend.LayerTime
	for _, s := range p.steps {
		if s.calls.Load() == 0 {
			continue
		}
		values, level := 0, 1<<12
		for _, b := range s.uses {
			values += b.size
		}
		for level < min(values/p.Threads(), 1<<24)/2 {
			level *= 4
		}
		if bandwidths[level] == 0 {
			bandwidths[level] = p.measureBandwidth(level)
		}
		traffic := float64(values) * float64(s.calls.Load()) / float64(p.runs)
		limit := max(s.products*float64(p.Batch)/peak, traffic/bandwidths[level])
		rows = append(rows, backend.LayerTime{
			Name: s.name, Pass: s.pass, Algorithm: s.algorithm, Time: time.Duration(s.elapsed.Load() / p.runs), Limit: time.Duration(limit * 1e9),
		})
	}
	return rows
}

// fastest is the team's best rate at a task that does so much work.
func (p *plan) fastest(work float64, task func(w *worker, thread int)) (perSecond float64) {
	for range 5 {
		start := time.Now()
		p.team.each(p.Threads(), task)
		perSecond = max(perSecond, work*float64(p.Threads())/time.Since(start).Seconds())
	}
	return perSecond
}

// measurePeak gives multiplications a second, on operands in the first-level cache.
func (p *plan) measurePeak() float64 {
	const depth, repeats = 512, 2000
	width := p.kernels.MaxWidth()
	rows, zeros := p.kernels.TileRows(width/p.kernels.Lanes), make([]int32, depth)
	return p.fastest(float64(rows*width*depth*repeats), func(w *worker, _ int) {
		values := w.take(width)
		clear(values)
		w.Gemm(&kernel.Gemm{A: values, B: values, C: values, Rows: zeros[:rows], Out: zeros, Depth: zeros, Width: width, Repeats: repeats})
	})
}

// measureBandwidth gives values read or written a second, when each thread works on so many.
func (p *plan) measureBandwidth(values int) float64 {
	memory, repeats := filled(values*p.Threads(), 1), max(1<<23/values, 1)
	return p.fastest(float64(values*repeats), func(_ *worker, thread int) {
		own := memory[thread*values:][:values]
		for range repeats {
			copy(own[values/2:], own)
		}
	})
}
