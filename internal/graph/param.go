package graph

import (
	"fmt"
	"slices"
)

// Param is a tensor of weights in PyTorch's layout. Plans copy Data, and only a training
// plan's Store writes to it. One Param serves one operation.
type Param struct {
	Name   string
	Dims   []int
	Data   []float32
	Frozen bool // Training leaves it as it is.
}

// check makes sure that p has the given dimensions and holds as many values as they call for.
func (p *Param) check(role string, dims ...int) error {
	if p == nil {
		return fmt.Errorf("its %s is missing", role)
	}
	size := 1.0
	for _, dim := range dims {
		size *= float64(dim)
	}
	if !slices.Equal(p.Dims, dims) || float64(len(p.Data)) != size {
		return fmt.Errorf("its %s has shape %v and %d values, where shape %v is needed", role, p.Dims, len(p.Data), dims)
	}
	return nil
}

// Learns reports whether the parameter exists and is not frozen.
func (p *Param) Learns() bool { return p != nil && !p.Frozen }

// present drops the parameters that are absent.
func present(params ...*Param) []*Param {
	return slices.DeleteFunc(params, func(p *Param) bool { return p == nil })
}
