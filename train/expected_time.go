package train

import (
	"cmp"
	"runtime"
	"time"

	"github.com/cnn/cnn/internal/graph"
)

// timeOf is about how long so many multiplications take on all the run's threads.
func (s *settings) timeOf(multiplications float64) time.Duration {
	threads := cmp.Or(s.threads, runtime.GOMAXPROCS(0)) * s.ranks.Size()
	seconds := multiplications / s.device.Capabilities().MultiplyAdds / float64(threads)
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

// expectedTime is about how long a fine-tune has yet to run, less a loop that it has not decided on.
func (r *run) expectedTime() time.Duration {
	expected := r.timeOf(float64(r.images.train.Len()+r.images.val.Len()) * graph.Multiplications(r.model, 0))
	images := r.images.train.Len()
	if r.teaching != nil {
		expected, images = expected+r.teacherTime(), images+r.teaching.Planned
	}
	if !r.headOnly() && r.freeze != autoFreeze {
		if expected += r.loopTime(r.freeze, images, r.epochs); r.time > 0 {
			expected = min(expected, r.time)
		}
	}
	return expected
}

// loopTime is about how long some epochs take. A layer that learns costs three times its forward pass.
func (r *run) loopTime(frozenThrough string, images, epochs int) time.Duration {
	depth, _ := r.model.Depth(frozenThrough) // A wrong name is reported when the layers are frozen.
	return r.timeOf(float64(images) * float64(epochs) * (graph.Multiplications(r.model, 0) + 2*graph.Multiplications(r.model, depth)))
}
