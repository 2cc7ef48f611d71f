package nn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/cnn/cnn/internal/limit"
)

// parseLayers reads a list of layers, and counts how many they come to once repeats are spelled out.
func parseLayers(list *yaml.Node) (layers []Layer, total int, err error) {
	list = resolve(list)
	if list.Kind != yaml.SequenceNode {
		return nil, 0, errorAt(list, `a list of layers is needed here, each on a line that starts with "- "`)
	}
	for _, item := range list.Content {
		layer, size, err := parseItem(resolve(item))
		if err != nil {
			return nil, 0, err
		}
		layers = append(layers, layer)
		if total += size; total > limit.Layers {
			return nil, 0, errorAt(item, "the network is over the limit of %d layers", limit.Layers)
		}
	}
	return layers, total, nil
}

// parseItem reads "relu", or a mapping of one layer and perhaps its "name" and "repeat".
func parseItem(item *yaml.Node) (Layer, int, error) {
	if item.Kind == yaml.ScalarNode {
		return parseLayer(item, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: item.Line})
	}
	if item.Kind == yaml.SequenceNode {
		layers, size, err := parseLayers(item)
		return Sequential(layers...), max(size, 1), err
	}
	var key, value *yaml.Node
	name, repeat := "", 1
	for pair := range slices.Chunk(item.Content, 2) {
		switch k, v := pair[0], resolve(pair[1]); {
		case k.Value == "name":
			name = norm.NFC.String(v.Value)
		case k.Value == "repeat":
			if v.Decode(&repeat) != nil || repeat < 1 || repeat > limit.Layers {
				return nil, 0, errorAt(v, "repeat is %q; it must be from 1 to %d", v.Value, limit.Layers)
			}
		case key != nil:
			return nil, 0, errorAt(k, `%q stands beside %q; indent a setting further, or start a new layer with "- "`, k.Value, key.Value)
		default:
			key, value = k, v
		}
	}
	if key == nil {
		return nil, 0, errorAt(item, "this item names no layer")
	}
	layer, size, err := parseLayer(key, value)
	if repeat > 1 {
		layer = Sequential(slices.Repeat([]Layer{layer}, repeat)...)
	}
	if name != "" {
		layer = Named(name, layer)
	}
	return layer, max(size, 1) * repeat, err
}

// yamlBlocks are the layers that only YAML spells this way.
var yamlBlocks = []string{"block", "residual", "gate", "add", "concat", "depthwise", "se"}

// notInYAML tells the operations that a person cannot usefully write: a gate makes one, and a learner grows the other.
func notInYAML(kind string) bool { return kind == "multiply" || kind == "tree" }

func parseLayer(key, value *yaml.Node) (Layer, int, error) {
	switch key.Value {
	case "block", "residual", "gate":
		combine := map[string]func(...Layer) Layer{"block": Sequential, "residual": Residual, "gate": Gate}[key.Value]
		layers, size, err := parseLayers(value)
		return combine(layers...), size, err
	case "add", "concat":
		branches, size, err := parseLayers(value)
		return merge(kinds[key.Value].example, branches...), size + 1, err
	case "depthwise":
		op, err := parseOp(key, value, kind{Conv(0, 3), []string{"kernel"}}, "filters", "groups")
		if err != nil {
			return nil, 0, err
		}
		return op.(ConvOp).depthwise(), 1, nil
	case "se":
		var hidden int
		if value.Decode(&hidden) != nil || hidden < 1 {
			return nil, 0, errorAt(key, `se needs the width of its hidden layer, as in "se: 16"`)
		}
		return SqueezeExcite(hidden, ReLU(), Sigmoid()), 1, nil
	case "softmax":
		return nil, 0, errorAt(key, "leave softmax out: training and prediction apply it to the last layer")
	}
	kind, known := kinds[key.Value]
	if !known || notInYAML(key.Value) {
		names := slices.Concat(yamlBlocks, slices.Collect(maps.Keys(kinds)))
		slices.Sort(names)
		names = slices.DeleteFunc(slices.Compact(names), notInYAML)
		return nil, 0, errorAt(key, "there is no layer %q; there are %s", key.Value, strings.Join(names, ", "))
	}
	op, err := parseOp(key, value, kind)
	return op, 1, err
}

// parseOp reads settings that are absent, bare, listed or named, by way of the JSON that model.json holds.
func parseOp(key, value *yaml.Node, kind kind, without ...string) (Op, error) {
	given := map[string]*yaml.Node{}
	bare := []*yaml.Node{value}
	switch {
	case isNull(value):
		bare = nil
	case value.Kind == yaml.SequenceNode:
		bare = value.Content
	case value.Kind == yaml.MappingNode:
		allowed := slices.DeleteFunc(settingNames(kind.example), func(name string) bool { return slices.Contains(without, name) })
		var err error
		if given, err = mapping(value, key.Value, allowed...); err != nil {
			return nil, err
		}
		bare = nil
	}
	if len(bare) > len(kind.main) {
		if names := settingNames(kind.example); names != nil {
			return nil, errorAt(key, "%s takes only [%s] without their names; write {%s: ...}", key.Value, strings.Join(kind.main, ", "), names[0])
		}
		return nil, errorAt(key, "%s has no settings", key.Value)
	}
	for i, node := range bare {
		given[kind.main[i]] = resolve(node)
	}

	settings := map[string]any{}
	op, forClasses := kind.example, false
	for _, name := range slices.Sorted(maps.Keys(given)) { // One at a time, so that an error has its line.
		var setting any
		err := given[name].Decode(&setting)
		if _, sized := op.(projection); sized && name == kind.main[0] && setting == "classes" {
			setting, forClasses = Classes, true
		}
		settings[name] = setting
		var text []byte
		if err == nil {
			text, err = json.Marshal(settings)
		}
		if err == nil {
			op, err = kind.decode(text, true)
		}
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			wanted := map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Float32: "a number", reflect.Bool: "true or false"}
			err = fmt.Errorf("%v is not %s", setting, cmp.Or(wanted[wrong.Type.Kind()], "a name"))
		} else if err == nil && setting == nil {
			err = errors.New("it has no value")
		}
		if err != nil {
			return nil, errorAt(given[name], "%s's %s: %v", key.Value, name, err)
		}
	}
	if sized, ok := op.(projection); ok && len(without) == 0 && sized.outputs() < 1 && !forClasses {
		return nil, errorAt(key, `%s needs its number of %s, as in "%[1]s: 32"`, key.Value, kind.main[0])
	}
	return op, nil
}

// settingNames lists an operation's fields by their names in JSON.
func settingNames(op Op) (names []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(op)) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// mapping gives the values of a YAML mapping that may have only the allowed keys.
func mapping(node *yaml.Node, what string, allowed ...string) (map[string]*yaml.Node, error) {
	choices := cmp.Or(strings.Join(allowed, ", "), "none")
	if node.Kind != yaml.MappingNode {
		return nil, errorAt(node, `%s must hold "key: value" lines; its keys are %s`, what, choices)
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		if !slices.Contains(allowed, pair[0].Value) {
			return nil, errorAt(pair[0], "%s has no setting %q; it has %s", what, pair[0].Value, choices)
		}
		values[pair[0].Value] = resolve(pair[1])
	}
	return values, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}
