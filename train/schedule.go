package train

import (
	"math"
	"time"
)

// schedules give the share of the peak learning rate that applies when a share of the run is done.
var schedules = map[string]func(done float64) float64{
	"one-cycle": func(done float64) float64 {
		const peak, first = 0.2, 0.04
		return min(first+(1-first)*done/peak, (1-done)/(1-peak))
	},
	"linear": func(done float64) float64 { return 1 - done },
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

// clock is the loop's timekeeping. Only under a time budget does it affect the weights.
type clock struct {
	earlier        time.Duration // spent before the run was resumed
	lastStep       time.Time
	nextCheckpoint time.Time
	stepping       time.Duration // spent in steps since this process joined the run
	images         int           // in those steps
	firstDone      float64       // the share that was done before them
}

// advance moves the schedule on by one step of the given number, or further if time is short.
func (r *run) advance(images, steps int) (err error) {
	state, clock, now := &r.state, &r.clock, time.Now()
	took := now.Sub(clock.lastStep)
	clock.lastStep = now
	clock.stepping += took
	clock.images += images
	state.Seconds += took.Seconds()
	done := float64(state.Steps) / float64(steps)
	if r.time > 0 {
		// A forward pass takes under half of a training step's time, or most of one over frozen layers.
		forwardPasses := float64(r.images.val.Len() + r.statisticsImages() + r.imagesLeftForNovelty() + len(r.trial.rows))
		reserve := time.Duration(0.6*forwardPasses/float64(clock.images)*float64(clock.stepping)) + r.time/50
		left := max(r.time-r.elapsed()-reserve, 0)
		done = max(done, 1-(1-state.Done)*left.Seconds()/(left+took+1).Seconds())
		done, err = fromRank0(r.ranks, done) // One clock must decide for all.
	}
	state.Done = done
	return err
}

func (r *run) progress() Progress {
	state, clock := &r.state, &r.clock
	p := Progress{Epoch: len(state.Epochs) + 1, Done: state.Done, Loss: state.LossSum / float64(max(state.Seen, 1))}
	if gained := state.Done - clock.firstDone; gained > 0 && clock.stepping > 0 {
		p.ImagesPerSecond = float64(clock.images) / clock.stepping.Seconds()
		p.Left = time.Duration(float64(clock.stepping) * (1 - state.Done) / gained)
	}
	return p
}

// elapsed is the time spent on the run, before any break too.
func (r *run) elapsed() time.Duration { return r.clock.earlier + time.Since(r.began) }
