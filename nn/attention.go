package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// AttentionOp is multi-head scaled dot-product attention among tokens or pixels, HxWx3C -> HxWxC. The channels
// of its input are the query, the key and the value, as timm's "qkv" gives them. It has no weights.
type AttentionOp struct {
	Heads int `json:"heads"`
}

func init() { define(Attention(1), "heads") }

// Attention is multi-head attention without its linear layers, which are 1x1 convolutions:
//
//	nn.Sequential(nn.Conv(3*width, 1), nn.Attention(heads), nn.Conv(width, 1))
func Attention(heads int) AttentionOp { return AttentionOp{heads} }

// Kind implements [Layer].
func (AttentionOp) Kind() string { return "attention" }

func (a AttentionOp) String() string { return fmt.Sprintf("heads %d", a.Heads) }

func (a AttentionOp) lower(*weights, graph.Shape) (graph.Op, error) { return graph.Attention(a), nil }
