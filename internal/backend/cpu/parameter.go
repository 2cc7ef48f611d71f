package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

// layout converts between PyTorch's order and the order that the kernels read.
type layout interface {
	pack(packed, plain []float32)
	unpack(plain, packed []float32)
}

// asIs is PyTorch's order, padded with zeros to whole vectors.
type asIs struct{}

func (asIs) pack(packed, plain []float32)   { copy(packed, plain) }
func (asIs) unpack(plain, packed []float32) { copy(plain, packed) }

// parameter is a plan's copy of a Param.
type parameter struct {
	*graph.Param
	layout layout
	slots  [backend.Slots][]float32 // no gradient unless it learns, and no moments until an optimiser asks
}

func (p *parameter) learns() bool { return p != nil && p.slots[backend.Gradient] != nil }

// weights is nil for a parameter that is absent.
func (p *parameter) weights() []float32 {
	if p == nil {
		return nil
	}
	return p.slots[backend.Weight]
}

func (p *parameter) slot(s backend.Slot) []float32 {
	if p.slots[s] == nil {
		p.slots[s] = allocate(len(p.slots[backend.Weight]))
	}
	return p.slots[s]
}

// adopt copies a Param into the plan, and lists it for the optimiser if it learns.
func (p *planner) adopt(param *graph.Param, l layout, size int) *parameter {
	adopted := &parameter{Param: param, layout: l, slots: [backend.Slots][]float32{backend.Weight: allocate(size)}}
	l.pack(adopted.slots[backend.Weight], param.Data)
	p.fixedValues += size
	if p.training != nil && param.Learns() {
		adopted.slot(backend.Gradient)
		p.training.learning = append(p.training.learning, adopted)
		const outside = 4 // the model, a copy to score it, and a checkpoint's two moments
		p.fixedValues += (int(backend.Slots-1) + outside) * size
	}
	return adopted
}

// adoptAsIs gives nil for nil.
func (p *planner) adoptAsIs(param *graph.Param) *parameter {
	if param == nil {
		return nil
	}
	return p.adopt(param, asIs{}, p.depth(len(param.Data)))
}

func frozen(data []float32) *graph.Param { return &graph.Param{Data: data, Frozen: true} }
