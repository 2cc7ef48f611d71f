package onnx

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/graph"
)

// handler turns a node into a constant, or into layers.
type handler func(*call) (value, error)

// operator says how one of ONNX's operators is imported.
type operator struct {
	inputs int // how many are required
	// attributes lists those that are understood. With "name=value", only that value is.
	attributes string
	// fold runs when every input is a constant, and lower otherwise. Either may be missing.
	fold, lower handler
	// anyInput lets lower have the image in any of its inputs. Otherwise all but the first are constants.
	anyInput bool
	// variadic allows any number of such inputs.
	variadic bool
	// several says that the handlers give [outputs]. Otherwise only the first output may be read.
	several bool
	// rearranges says that lower only moves values about, so that it may follow the last softmax.
	rearranges bool
}

const windowAttributes = "auto_pad kernel_shape pads strides "

// operators are those that can be imported. An operation's own file may add to them.
var operators = map[string]operator{
	"Conv":               {inputs: 2, attributes: windowAttributes + "dilations group", lower: lowerConv},
	"Gemm":               {inputs: 2, attributes: "alpha beta transA=0 transB", lower: lowerDense},
	"MatMul":             {inputs: 2, lower: lowerDense},
	"BatchNormalization": {inputs: 5, attributes: "epsilon momentum spatial training_mode=0", lower: lowerBatchNorm},

	"MaxPool":           {inputs: 1, attributes: windowAttributes + "ceil_mode dilations=1 storage_order", lower: lowerPool},
	"AveragePool":       {inputs: 1, attributes: windowAttributes + "ceil_mode dilations=1 count_include_pad", lower: lowerPool},
	"GlobalAveragePool": {inputs: 1, lower: lowerReduce},
	"GlobalMaxPool":     {inputs: 1, lower: lowerReduce},
	"ReduceMean":        {inputs: 1, attributes: "axes keepdims noop_with_empty_axes=0", lower: lowerReduce},
	"ReduceMax":         {inputs: 1, attributes: "axes keepdims noop_with_empty_axes=0", lower: lowerReduce},
	"Pad":               {inputs: 1, attributes: "mode=constant pads value", lower: lowerPad},

	"Relu":        {inputs: 1, lower: lowerActivation(graph.ReLU)},
	"Sigmoid":     {inputs: 1, lower: lowerActivation(graph.Sigmoid)},
	"Tanh":        {inputs: 1, lower: lowerActivation(graph.Tanh)},
	"HardSwish":   {inputs: 1, lower: lowerActivation(graph.HardSwish)},
	"Swish":       {inputs: 1, attributes: "alpha=1", lower: lowerActivation(graph.SiLU)},
	"HardSigmoid": {inputs: 1, attributes: "alpha beta", lower: lowerHardSigmoid},
	"Clip":        {inputs: 1, attributes: "min max", fold: foldClip, lower: lowerClip},
	"Softmax":     {inputs: 1, attributes: "axis", lower: lowerSoftmax},
	"LogSoftmax":  {inputs: 1, attributes: "axis", lower: lowerSoftmax},

	"Add": arithmetic(true),
	"Sub": arithmetic(true),
	"Mul": arithmetic(true),
	"Div": arithmetic(false),
	"Sum": {inputs: 1, fold: sum, lower: sum, anyInput: true, variadic: true},

	"Concat": {inputs: 1, attributes: "axis", fold: foldConcat, lower: lowerConcat, anyInput: true, variadic: true},
	"Split":  {inputs: 1, attributes: "axis split num_outputs", lower: lowerSplit, several: true},
	"Slice":  {inputs: 1, attributes: "starts ends axes", fold: foldSlice, lower: lowerSlice},
	"Gather": {inputs: 2, attributes: "axis", fold: foldGather, lower: lowerGather},

	"Identity":  {inputs: 1, fold: same, lower: same, rearranges: true},
	"Cast":      {inputs: 1, attributes: "to saturate round_mode", fold: foldCast, lower: lowerCast, rearranges: true},
	"Reshape":   {inputs: 1, attributes: "allowzero shape", fold: reshape, lower: reshape, rearranges: true},
	"Flatten":   {inputs: 1, attributes: "axis", fold: flatten, lower: flatten, rearranges: true},
	"Squeeze":   {inputs: 1, attributes: "axes", fold: squeeze, lower: squeeze, rearranges: true},
	"Unsqueeze": {inputs: 1, attributes: "axes", fold: unsqueeze, lower: unsqueeze, rearranges: true},
	"Transpose": {inputs: 1, attributes: "perm", fold: transpose, lower: transpose, rearranges: true},
	"Shape":     {inputs: 1, attributes: "start end", fold: shapeOf, lower: shapeOf, rearranges: true},
	"Expand":    {inputs: 2, fold: expand, lower: expand},

	"Constant":        {attributes: "value value_float value_floats value_int value_ints", fold: foldConstant},
	"ConstantOfShape": {inputs: 1, attributes: "value", fold: foldConstantOfShape},
	"Ceil":            {inputs: 1, fold: foldEach(math.Ceil)},
	"Floor":           {inputs: 1, fold: foldEach(math.Floor)},
	"Equal":           {inputs: 2, fold: foldEqual},
	"Where":           {inputs: 3, fold: foldWhere},
}

func arithmetic(anyInput bool) operator {
	return operator{inputs: 2, attributes: "axis", fold: withLegacyAxis(foldArithmetic), lower: withLegacyAxis(lowerArithmetic), anyInput: anyInput}
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

// checkOperators names, in one error, every operator and attribute in the nodes that is not supported.
func checkOperators(nodes []*nodeProto) error {
	lacking := map[string]bool{}
	for _, node := range nodes {
		op, known := operators[node.Operator]
		switch {
		case !isStandard(node.Domain):
			lacking[node.Domain+"."+node.Operator] = true
		case !known:
			lacking[node.Operator] = true
		default:
			for _, attribute := range node.Attributes {
				if !op.understands(attribute) {
					lacking[fmt.Sprintf("%s with %s=%s", node.Operator, attribute.Name, strings.Join(attribute.words(), ","))] = true
				}
			}
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return errors.New("it uses what cnn does not have: " + strings.Join(slices.Sorted(maps.Keys(lacking)), "; ") + operatorsHint)
}

const operatorsHint = ". docs/onnx.md lists the operators that can be imported"

func (op operator) understands(attribute *attributeProto) bool {
	for entry := range strings.FieldsSeq(op.attributes) {
		if name, only, fixed := strings.Cut(entry, "="); name == attribute.Name {
			return !fixed || !slices.ContainsFunc(attribute.words(), func(word string) bool { return word != only })
		}
	}
	return false
}

// words spells out an attribute's values.
func (a *attributeProto) words() []string {
	switch a.Type {
	case floatAttribute:
		return []string{fmt.Sprint(a.Float)}
	case intAttribute:
		return []string{fmt.Sprint(a.Int)}
	case textAttribute:
		return []string{string(a.Text)}
	case intsAttribute:
		return strings.Fields(strings.Trim(fmt.Sprint(a.Ints), "[]"))
	}
	return []string{"..."}
}
