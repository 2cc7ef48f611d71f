package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protowire"
)

var avroPrimitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// avroDefinitions gives the named type for each node that refers to one.
type avroDefinitions map[*avro.SchemaNode]*avro.SchemaNode

func definitionsIn(root *avro.SchemaNode) avroDefinitions {
	named, scopes := map[string]*avro.SchemaNode{}, map[*avro.SchemaNode]string{}
	var visit func(node *avro.SchemaNode, namespace string)
	visit = func(node *avro.SchemaNode, namespace string) {
		switch kind := node.Type; { // By their parts, since a type of the user's may be named "map".
		case slices.Contains(avroPrimitives, kind):
		case node.Name != "" && (kind == "record" || kind == "error" || kind == "enum" || kind == "fixed"):
			name := fullName(node.Namespace, node.Name)
			named[name] = node
			for i := range node.Fields {
				visit(&node.Fields[i].Type, name[:strings.LastIndexByte(name, '.')])
			}
		case kind == "array" && node.Items != nil:
			visit(node.Items, namespace)
		case kind == "map" && node.Values != nil:
			visit(node.Values, namespace)
		default:
			if node.Branches == nil {
				scopes[node] = namespace
			}
			for i := range node.Branches {
				visit(&node.Branches[i], namespace)
			}
		}
	}
	visit(root, "")
	definitions := avroDefinitions{}
	for node, namespace := range scopes {
		definitions[node] = cmp.Or(named[fullName(namespace, node.Type)], named[fullName("", node.Type)])
	}
	return definitions
}

// fullName always has a dot, which leads where there is no namespace.
func fullName(namespace, name string) string {
	if strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

// avro steps over one value.
func (c *counter) avro(node *avro.SchemaNode, definitions avroDefinitions) {
	if !c.add(1) {
		return
	}
	switch node = cmp.Or(definitions[node], node); node.Type {
	case "null":
	case "boolean":
		c.take(1)
	case "int", "long", "enum":
		c.varint()
	case "float":
		c.take(4)
	case "double":
		c.take(8)
	case "fixed":
		c.take(uint64(node.Size))
	case "bytes", "string":
		c.take(uint64(c.long()))
	case "record", "error":
		for i := range node.Fields {
			c.avro(&node.Fields[i].Type, definitions)
		}
	case "array", "map":
		c.avroBlocks(node, definitions)
	default:
		if index := uint64(c.long()); index < uint64(len(node.Branches)) {
			c.values-- // A union and its branch are one value.
			c.avro(&node.Branches[index], definitions)
		} else {
			c.fail(errDamaged)
		}
	}
}

// avroBlocks steps over the items of an array or a map.
func (c *counter) avroBlocks(node *avro.SchemaNode, definitions avroDefinitions) {
	for count := c.long(); count != 0; count = c.long() {
		if count < 0 { // The block's size in bytes follows.
			count = -count
			c.long()
		}
		for ; count != 0 && c.err == nil; count-- {
			if node.Type == "array" {
				c.avro(node.Items, definitions)
			} else {
				c.take(uint64(c.long())) // the key
				c.avro(node.Values, definitions)
			}
		}
	}
}

func (c *counter) long() int64 { return protowire.DecodeZigZag(c.varint()) }
