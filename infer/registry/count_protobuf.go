package registry

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protobuf steps over a message or a group, whose descriptor is nil if the schema lacks it.
// Its fields count whether or not they are set, since those left out are given their defaults.
func (c *counter) protobuf(message protoreflect.MessageDescriptor) {
	if message != nil {
		c.add(message.Fields().Len())
	}
	for len(c.rest) > 0 && c.add(1) {
		number, wireType := protowire.DecodeTag(c.varint())
		var field protoreflect.FieldDescriptor
		var inner protoreflect.MessageDescriptor
		if message != nil {
			field = message.Fields().ByNumber(number)
		}
		if field != nil {
			inner = field.Message()
		}
		switch wireType {
		case protowire.VarintType:
			c.varint()
		case protowire.Fixed32Type:
			c.take(4)
		case protowire.Fixed64Type:
			c.take(8)
		case protowire.StartGroupType:
			c.protobuf(inner)
		case protowire.EndGroupType:
			return
		case protowire.BytesType:
			if value := c.take(c.varint()); inner != nil {
				nested := counter{value, c.values, c.err}
				nested.protobuf(inner)
				if c.values = nested.values; nested.err != nil {
					c.fail(nested.err)
				}
			} else if field != nil && field.IsList() {
				c.add(packedItems(field.Kind(), value))
			}
		default:
			c.fail(errDamaged)
		}
	}
}

func packedItems(kind protoreflect.Kind, packed []byte) (items int) {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind: // These are never packed.
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		items = len(packed) / 4
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		items = len(packed) / 8
	default:
		for _, b := range packed {
			if b < 0x80 { // It ends a varint.
				items++
			}
		}
	}
	return items
}
