package graph

import "fmt"

// ChannelSlice keeps the channels from Start up to End, and without that one.
type ChannelSlice struct{ Start, End int }

// OutputShape implements [Op].
func (s ChannelSlice) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err == nil && (s.Start < 0 || s.End <= s.Start || s.End > x.C) {
		err = fmt.Errorf("%d up to %d is not a part of its input's %d channels", s.Start, s.End, x.C)
	}
	return Shape{x.H, x.W, s.End - s.Start}, err
}

// Params implements [Op].
func (ChannelSlice) Params() []*Param { return nil }

// Traits implements [Op].
func (ChannelSlice) Traits() Traits { return 0 }

// ChannelShuffle takes a channel from each group in turn: it transposes [Groups, C/Groups].
type ChannelShuffle struct{ Groups int }

// OutputShape implements [Op].
func (s ChannelShuffle) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err == nil && (s.Groups < 1 || x.C%s.Groups != 0) {
		err = fmt.Errorf("%d channels do not make %d equal groups", x.C, s.Groups)
	}
	return x, err
}

// Params implements [Op].
func (ChannelShuffle) Params() []*Param { return nil }

// Traits implements [Op].
func (ChannelShuffle) Traits() Traits { return 0 }
