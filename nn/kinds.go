package nn

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// kind says how to read one type of operation from a file.
type kind struct {
	// example is the operation with its defaults.
	example Op
	// main lists the settings that YAML may give bare and in this order, as in "conv: [16, 5]".
	main []string
}

var kinds = map[string]kind{}

// define makes an operation known to model.json and YAML.
func define(example Op, main ...string) { kinds[example.Kind()] = kind{example, main} }

// decode reads settings from JSON, over the defaults or over the zero value.
func (k kind) decode(settings []byte, defaults bool) (Op, error) {
	op := reflect.New(reflect.TypeOf(k.example))
	if _, plain := k.example.(plainOp); defaults || plain {
		op.Elem().Set(reflect.ValueOf(k.example))
	}
	if len(settings) > 0 {
		if err := decodeStrictly(settings, op.Interface()); err != nil {
			return nil, err
		}
	}
	return op.Elem().Interface().(Op), nil
}

// decodeStrictly refuses unknown fields: a setting that is passed over would change the results.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
