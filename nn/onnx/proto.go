package onnx

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// These are the parts of onnx.proto that the package reads or writes, under that file's field
// numbers. The protobuf library works from the tags, so no code is generated.

type modelProto struct {
	IRVersion int64         `protobuf:"varint,1,opt,name=ir_version"`
	Producer  string        `protobuf:"bytes,2,opt,name=producer_name"`
	Doc       string        `protobuf:"bytes,6,opt,name=doc_string"`
	Graph     *graphProto   `protobuf:"bytes,7,opt,name=graph"`
	Opsets    []*opsetProto `protobuf:"bytes,8,rep,name=opset_import"`
	Metadata  []*entryProto `protobuf:"bytes,14,rep,name=metadata_props"`
}

func (m *modelProto) Reset()       { *m = modelProto{} }
func (*modelProto) String() string { return "ONNX model" }
func (*modelProto) ProtoMessage()  {}

func (m *modelProto) marshal() ([]byte, error) { return proto.Marshal(protoadapt.MessageV2Of(m)) }

func (m *modelProto) unmarshal(file []byte) error {
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(file, protoadapt.MessageV2Of(m))
}

// parts counts the messages and strings in an encoded model without decoding it. Each may take two
// bytes in the file and a hundred in memory.
func (m *modelProto) parts(file []byte) int {
	return countParts(protoadapt.MessageV2Of(m).ProtoReflect().Descriptor(), file)
}

func countParts(message protoreflect.MessageDescriptor, encoded []byte) (parts int) {
	for {
		number, wireType, length := protowire.ConsumeField(encoded)
		if length < 0 {
			return parts
		}
		if field := message.Fields().ByNumber(number); field != nil && wireType == protowire.BytesType {
			if parts++; field.Message() != nil {
				_, _, tag := protowire.ConsumeTag(encoded)
				content, _ := protowire.ConsumeBytes(encoded[tag:])
				parts += countParts(field.Message(), content)
			}
		}
		encoded = encoded[length:]
	}
}

// opset is the version of ONNX's own operators that a model uses, or 0.
func (m *modelProto) opset() int {
	for _, set := range m.Opsets {
		if isStandard(set.Domain) {
			return int(set.Version)
		}
	}
	return 0
}

type opsetProto struct {
	Domain  string `protobuf:"bytes,1,opt,name=domain"`
	Version int64  `protobuf:"varint,2,opt,name=version"`
}

type entryProto struct {
	Key   string `protobuf:"bytes,1,opt,name=key"`
	Value string `protobuf:"bytes,2,opt,name=value"`
}

// lookup returns the value of a key, or "".
func lookup(entries []*entryProto, key string) string {
	for _, entry := range entries {
		if entry.Key == key {
			return entry.Value
		}
	}
	return ""
}

type graphProto struct {
	Nodes        []*nodeProto      `protobuf:"bytes,1,rep,name=node"`
	Name         string            `protobuf:"bytes,2,opt,name=name"`
	Initializers []*tensorProto    `protobuf:"bytes,5,rep,name=initializer"`
	Inputs       []*valueInfoProto `protobuf:"bytes,11,rep,name=input"`
	Outputs      []*valueInfoProto `protobuf:"bytes,12,rep,name=output"`
}

type nodeProto struct {
	Inputs     []string          `protobuf:"bytes,1,rep,name=input"`
	Outputs    []string          `protobuf:"bytes,2,rep,name=output"`
	Name       string            `protobuf:"bytes,3,opt,name=name"`
	Operator   string            `protobuf:"bytes,4,opt,name=op_type"`
	Attributes []*attributeProto `protobuf:"bytes,5,rep,name=attribute"`
	Domain     string            `protobuf:"bytes,7,opt,name=domain"`
}

// attributeProto leaves a zero Float or Int out of the file, which ONNX allows.
type attributeProto struct {
	Name   string       `protobuf:"bytes,1,opt,name=name"`
	Float  float32      `protobuf:"fixed32,2,opt,name=f"`
	Int    int64        `protobuf:"varint,3,opt,name=i"`
	Text   []byte       `protobuf:"bytes,4,opt,name=s,proto3"`
	Tensor *tensorProto `protobuf:"bytes,5,opt,name=t"`
	Floats []float32    `protobuf:"fixed32,7,rep,name=floats"`
	Ints   []int64      `protobuf:"varint,8,rep,name=ints"`
	Type   int32        `protobuf:"varint,20,opt,name=type"`
}

// The values of attributeProto.Type.
const (
	floatAttribute  = 1
	intAttribute    = 2
	textAttribute   = 3
	tensorAttribute = 4
	floatsAttribute = 6
	intsAttribute   = 7
)

type tensorProto struct {
	Dims     []int64       `protobuf:"varint,1,rep,name=dims"`
	Type     int32         `protobuf:"varint,2,opt,name=data_type"`
	Floats   []float32     `protobuf:"fixed32,4,rep,packed,name=float_data"`
	Int32s   []int32       `protobuf:"varint,5,rep,packed,name=int32_data"`
	Int64s   []int64       `protobuf:"varint,7,rep,packed,name=int64_data"`
	Name     string        `protobuf:"bytes,8,opt,name=name"`
	Raw      []byte        `protobuf:"bytes,9,opt,name=raw_data,proto3"`
	Doubles  []float64     `protobuf:"fixed64,10,rep,packed,name=double_data"`
	External []*entryProto `protobuf:"bytes,13,rep,name=external_data"`
}

// The values of tensorProto.Type that the package knows.
const (
	float32Type  = 1
	int32Type    = 6
	int64Type    = 7
	boolType     = 9
	float16Type  = 10
	float64Type  = 11
	bfloat16Type = 16
)

// isFloat reports whether a type is one of those that are computed in float32.
func isFloat(code int32) bool {
	return code == float32Type || code == float64Type || code == float16Type || code == bfloat16Type
}

type valueInfoProto struct {
	Name string     `protobuf:"bytes,1,opt,name=name"`
	Type *typeProto `protobuf:"bytes,2,opt,name=type"`
}

type typeProto struct {
	Tensor *tensorTypeProto `protobuf:"bytes,1,opt,name=tensor_type"`
}

type tensorTypeProto struct {
	Element int32       `protobuf:"varint,1,opt,name=elem_type"`
	Shape   *shapeProto `protobuf:"bytes,2,opt,name=shape"`
}

type shapeProto struct {
	Dims []*dimProto `protobuf:"bytes,1,rep,name=dim"`
}

// dimProto has a Size, or a Name if any size will do.
type dimProto struct {
	Size int64  `protobuf:"varint,1,opt,name=dim_value"`
	Name string `protobuf:"bytes,2,opt,name=dim_param"`
}
