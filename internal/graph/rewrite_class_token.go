package graph

import "slices"

// WithClassTokenTakenEarly gives a graph with the same outputs, in which operations whose patches nobody
// reads work on the class token alone: 1xTxC becomes 1x1xC. In a vision transformer, those are all that
// follow the last attention, or three quarters of a block. Values are numbered anew.
func (g *Graph) WithClassTokenTakenEarly() *Graph {
	uses := g.Uses(false)
	classOnly := g.onlyClassTokenIsRead(uses)
	if !slices.Contains(classOnly, true) {
		return g
	}
	rewritten, moved := &Graph{Nodes: []Node{g.Nodes[Input]}, InputGradient: g.InputGradient}, map[Value]Value{Input: Input}
	add := func(n Node) Value {
		rewritten.Nodes = append(rewritten.Nodes, n)
		return rewritten.Last()
	}
	for v := Input + 1; v <= g.Last(); v++ {
		n := g.Nodes[v]
		if !uses.Needed(v) {
			continue
		}
		if classOnly[v] {
			n.Shape.W = 1
		} else if classOnly[n.In[0]] { // the pool, which has nothing left to do
			n.Op = Identity
		}
		n.In = slices.Clone(n.In)
		for i, in := range n.In {
			if n.In[i] = moved[in]; classOnly[v] && !classOnly[in] {
				n.In[i] = add(Node{n.Name, TokenPool{Class: true}, []Value{moved[in]}, Shape{1, 1, g.Shape(in).C}})
			}
		}
		moved[v] = add(n)
	}
	for _, output := range g.Outputs() {
		rewritten.outputs = append(rewritten.outputs, Output{output.Name, moved[output.Value]})
	}
	return rewritten
}

// onlyClassTokenIsRead marks the values that are made token by token, and lead to nothing but pools of the class token.
func (g *Graph) onlyClassTokenIsRead(uses Uses) []bool {
	classOnly := make([]bool, len(g.Nodes))
	readsPatches := func(user Value) bool {
		pool, pools := g.Nodes[user].Op.(TokenPool)
		return !classOnly[user] && (!pools || pool.Mean || pool.Deviation)
	}
	for v := g.Last(); v > Input; v-- {
		byToken := g.Nodes[v].Op.Traits()&(PerPixel|Elementwise) != 0
		classOnly[v] = byToken && uses.Needed(v) && !uses.IsOutput[v] && !slices.ContainsFunc(uses.Users[v], readsPatches)
	}
	return classOnly
}
