package limit

// ONNX files.
const (
	// ONNXBytes is the largest file, which is protobuf's own limit. External data is apart from it.
	ONNXBytes = 1<<31 - 1
	// ONNXNodes is the most nodes in a graph.
	ONNXNodes = 1 << 16
	// ONNXParts is the most nodes, names, attributes and tensors in a file, all together.
	ONNXParts = 1 << 21
	// ONNXRank is the most axes in a tensor.
	ONNXRank = 8
	// ONNXFoldedValues is the most values that a graph may compute from constants, beyond a few
	// rearrangements of its weights.
	ONNXFoldedValues = 1 << 22
)
