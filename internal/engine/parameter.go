package engine

import "slices"

// Slot is one of the tensors that training keeps for each parameter.
type Slot int

// The slots.
const (
	Weight Slot = iota
	Gradient
	Moment1 // SGD's momentum buffer, or Adam's mean
	Moment2 // Adam's mean square
	slots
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
	*Param
	layout layout
	slots  [slots][]float32 // no gradient unless it learns, and no moments until an optimiser asks
}

func (p *parameter) learns() bool { return p != nil && p.slots[Gradient] != nil }

// weights is nil for a parameter that is absent.
func (p *parameter) weights() []float32 {
	if p == nil {
		return nil
	}
	return p.slots[Weight]
}

func (p *parameter) slot(s Slot) []float32 {
	if p.slots[s] == nil {
		p.slots[s] = allocate(len(p.slots[Weight]))
	}
	return p.slots[s]
}

// adopt copies a Param into the plan, and lists it for the optimiser if it learns.
func (p *planner) adopt(param *Param, l layout, size int) *parameter {
	adopted := &parameter{Param: param, layout: l, slots: [slots][]float32{Weight: allocate(size)}}
	l.pack(adopted.slots[Weight], param.Data)
	p.fixedValues += size
	if p.training != nil && param.learns() {
		adopted.slot(Gradient)
		p.training.learning = append(p.training.learning, adopted)
		const outside = 4 // the model, a copy to score it, and a checkpoint's two moments
		p.fixedValues += (int(slots-1) + outside) * size
	}
	return adopted
}

// adoptAsIs gives nil for nil.
func (p *planner) adoptAsIs(param *Param) *parameter {
	if param == nil {
		return nil
	}
	return p.adopt(param, asIs{}, p.depth(len(param.Data)))
}

func frozen(data []float32) *Param { return &Param{Data: data, Frozen: true} }

// paramsOf lists what an operation could learn.
func paramsOf(op Op) (params []*Param) {
	switch op := op.(type) {
	case Conv:
		params = []*Param{op.Weight, op.Bias}
	case Dense:
		params = []*Param{op.Weight, op.Bias}
	case BatchNorm:
		params = []*Param{op.Scale, op.Shift}
	case Custom:
		return op.Params
	}
	return slices.DeleteFunc(params, func(p *Param) bool { return p == nil })
}
