package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(ChannelSlice(0, 1), "start", "end")
	define(ChannelShuffle(2), "groups")
}

// ChannelSliceOp keeps some neighbouring channels.
type ChannelSliceOp struct {
	Start int `json:"start"`
	End   int `json:"end"` // the first that is left out
}

// ChannelSlice is PyTorch's x[:, start:end].
func ChannelSlice(start, end int) ChannelSliceOp { return ChannelSliceOp{start, end} }

// Kind implements [Layer].
func (ChannelSliceOp) Kind() string { return "channelslice" }

func (s ChannelSliceOp) String() string { return fmt.Sprintf("%d:%d", s.Start, s.End) }

func (s ChannelSliceOp) lower(*weights, graph.Shape) (graph.Op, error) {
	return graph.ChannelSlice(s), nil
}

// ChannelShuffleOp cuts the channels into equal groups, and takes one from each in turn.
type ChannelShuffleOp struct {
	Groups int `json:"groups"`
}

// ChannelShuffle is ShuffleNet's way to mix the results of grouped convolutions.
func ChannelShuffle(groups int) ChannelShuffleOp { return ChannelShuffleOp{groups} }

// Kind implements [Layer].
func (ChannelShuffleOp) Kind() string { return "channelshuffle" }

func (s ChannelShuffleOp) String() string { return fmt.Sprint(s.Groups, " groups") }

func (s ChannelShuffleOp) lower(*weights, graph.Shape) (graph.Op, error) {
	return graph.ChannelShuffle(s), nil
}
