package onnx

// inOrder puts each node after those that it reads, and moves no other. ONNX asks for that order, but
// ONNX Runtime does not, and its converter to float16 puts the input's Cast last.
func inOrder(nodes []*nodeProto) []*nodeProto {
	makers := map[string]*nodeProto{}
	for _, node := range nodes {
		for _, name := range node.Outputs {
			makers[name] = node
		}
	}
	delete(makers, "") // an output that is left out
	ordered, met := make([]*nodeProto, 0, len(nodes)), map[*nodeProto]bool{}
	var visit func(node *nodeProto)
	visit = func(node *nodeProto) {
		if node == nil || met[node] { // The converter refuses a cycle.
			return
		}
		met[node] = true
		for _, name := range node.Inputs {
			visit(makers[name])
		}
		ordered = append(ordered, node)
	}
	for _, node := range nodes {
		visit(node)
	}
	return ordered
}
