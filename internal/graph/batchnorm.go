package graph

import (
	"errors"
	"fmt"
)

// BatchNorm normalises each channel. Its four parameters are [channels]. Training uses the batch's
// statistics and moves Mean and Variance towards them, unless Scale is frozen or FixedStatistics is set.
type BatchNorm struct {
	Scale, Shift, Mean, Variance *Param
	Epsilon                      float32
	FixedStatistics              bool
}

// OutputShape implements [Op].
func (b BatchNorm) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	if !(b.Epsilon >= 0) {
		return x, fmt.Errorf("its epsilon, %g, is negative", b.Epsilon)
	}
	return x, errors.Join(b.Scale.check("scale", x.C), b.Shift.check("shift", x.C),
		b.Mean.check("mean", x.C), b.Variance.check("variance", x.C))
}

// FollowsBatch reports whether training normalises by each batch's own statistics.
func (b BatchNorm) FollowsBatch() bool { return b.Scale.Learns() && !b.FixedStatistics }

// Params implements [Op].
func (b BatchNorm) Params() []*Param { return present(b.Scale, b.Shift) }

func (b BatchNorm) buffers() []*Param { return present(b.Mean, b.Variance) }

// Traits implements [Op].
func (BatchNorm) Traits() Traits { return 0 }

func (b BatchNorm) inEvaluation() Op {
	b.FixedStatistics = true
	return b
}
