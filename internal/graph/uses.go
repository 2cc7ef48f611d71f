package graph

import "slices"

// Uses says how each value of a graph is used. Its lists are indexed by Value.
type Uses struct {
	Users    [][]Value // the operations that read it on the way to an output
	IsOutput []bool
	Learns   []bool // it needs a gradient; all false in inference
}

// Uses surveys the graph, for training or for inference.
func (g *Graph) Uses(training bool) Uses {
	u := Uses{make([][]Value, len(g.Nodes)), make([]bool, len(g.Nodes)), make([]bool, len(g.Nodes))}
	for _, output := range g.Outputs() {
		u.IsOutput[output.Value] = true
	}
	for v, n := range slices.Backward(g.Nodes) {
		if u.Needed(Value(v)) {
			for _, in := range n.In {
				u.Users[in] = append(u.Users[in], Value(v))
			}
		}
	}
	if !training {
		return u
	}
	u.Learns[Input] = g.InputGradient
	for v := Input + 1; v <= g.Last(); v++ {
		n := g.Nodes[v]
		u.Learns[v] = slices.ContainsFunc(n.Op.Params(), (*Param).Learns) || slices.ContainsFunc(n.In, func(in Value) bool { return u.Learns[in] })
	}
	return u
}

// Needed reports whether a value leads to an output.
func (u Uses) Needed(v Value) bool { return u.IsOutput[v] || u.Users[v] != nil }

// SoleUser is the operation that alone needs a value, and so may be fused with the one that makes it.
func (u Uses) SoleUser(v Value) (user Value, ok bool) {
	if u.IsOutput[v] || len(u.Users[v]) != 1 {
		return 0, false
	}
	return u.Users[v][0], true
}
