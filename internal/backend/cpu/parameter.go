// A plan's own copies of the parameters, with their gradients and moments, in the layouts that the kernels read.

package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// layout converts between PyTorch's order and such a layout.
type layout interface {
	Size() int
	Pack(packed, plain []float32)
	Unpack(plain, packed []float32)
}

// padded is PyTorch's order, with zeros up to this size.
type padded int

func (size padded) Size() int                 { return int(size) }
func (padded) Pack(packed, plain []float32)   { copy(packed, plain) }
func (padded) Unpack(plain, packed []float32) { copy(plain, packed) }

// parameter is a plan's copy of a Param. An absent one is nil.
type parameter struct {
	*graph.Param
	layout layout
	slots  [backend.Slots][]float32 // no gradient unless it learns, and no moments until an optimiser asks
}

func (p *parameter) weights() []float32 {
	if p == nil {
		return nil
	}
	return p.slots[backend.Weight]
}

// gradient is nil unless the parameter learns.
func (p *parameter) gradient() []float32 {
	if p == nil {
		return nil
	}
	return p.slots[backend.Gradient]
}

func (p *parameter) slot(s backend.Slot) []float32 {
	if p.slots[s] == nil {
		p.slots[s] = plan.Allocate(p.layout.Size())
	}
	return p.slots[s]
}

// parameter copies a Param into the plan, padded to whole vectors, and lists it for the optimiser if it learns.
func (e *emitter) parameter(param *graph.Param) *parameter {
	if param == nil {
		return nil
	}
	return e.packedParameter(param, padded(e.Depth(len(param.Data))))
}

func (e *emitter) packedParameter(param *graph.Param, l layout) *parameter {
	p := &parameter{Param: param, layout: l}
	l.Pack(p.slot(backend.Weight), param.Data)
	e.FixedValues += l.Size()
	if e.Training && param.Learns() {
		p.slot(backend.Gradient)
		e.learning = append(e.learning, p)
		const outside = 4 // the model, a copy to score it, and a checkpoint's two moments
		e.FixedValues += (int(backend.Slots-1) + outside) * l.Size()
	}
	return p
}
