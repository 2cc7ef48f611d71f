package onnx

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cnn/cnn/internal/half"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/littleendian"
)

// loader decodes a file's tensors.
type loader struct {
	folder string // where external data lies; "" if the model is not a file
	loaded int    // values so far
}

func (l *loader) load(t *tensorProto) (*constant, error) {
	k := &constant{dims: clamped(t.Dims), integer: !isFloat(t.Type)}
	size := product(k.dims)
	if l.loaded += size; len(k.dims) > limit.ONNXRank || l.loaded > limit.Parameters {
		return nil, fmt.Errorf("its shape, %v, is over the limit of %d axes, or of %d values in a model", k.dims, limit.ONNXRank, limit.Parameters)
	}
	var err error
	switch t.Type {
	case float32Type:
		k.floats, err = values[float32, float32](l, t, t.Floats, size)
	case float64Type:
		k.floats, err = values[float32, float64](l, t, t.Doubles, size)
	case float16Type:
		k.floats, err = l.halves(t, size, half.Float16)
	case bfloat16Type:
		k.floats, err = l.halves(t, size, half.BFloat16)
	case int32Type:
		k.ints, err = values[int64, int32](l, t, t.Int32s, size)
	case int64Type:
		k.ints, err = values[int64, int64](l, t, t.Int64s, size)
	case boolType:
		k.ints, err = values[int64, uint8](l, t, convert[uint8](t.Int32s), size)
	default:
		err = unsupportedType(t.Type)
	}
	return k, err
}

// halves reads 16-bit floating-point numbers, whose list holds their bits.
func (l *loader) halves(t *tensorProto, size int, widen func(uint16) float32) ([]float32, error) {
	stored, err := values[uint16, uint16](l, t, convert[uint16](t.Int32s), size)
	floats := make([]float32, len(stored))
	for i, bits := range stored {
		floats[i] = widen(bits)
	}
	return floats, err
}

func unsupportedType(code int32) error {
	names := map[int32]string{2: "uint8", 3: "int8", 6: "int32", 7: "int64", 8: "string"}
	name, known := names[code]
	if !known {
		name = "number " + strconv.Itoa(int(code))
	}
	return fmt.Errorf("the type %s is not supported here; export the model in float32", name)
}

// values reads a tensor from whichever of the three places holds it: a list, bytes or another file.
func values[To, Stored number](l *loader, t *tensorProto, listed []Stored, size int) ([]To, error) {
	raw, length := t.Raw, size*binary.Size(Stored(0))
	if len(t.External) > 0 {
		var err error
		if raw, err = l.external(t.External, length); err != nil {
			return nil, err
		}
	}
	if len(raw) == length {
		listed = make([]Stored, size)
		if err := decodeRaw(raw, listed); err != nil {
			return nil, err
		}
	}
	if len(listed) != size {
		return nil, fmt.Errorf("it does not hold the %d values of its shape, %v", size, t.Dims)
	}
	if same, ok := any(listed).([]To); ok {
		return same, nil
	}
	return convert[To](listed), nil
}

func decodeRaw[T number](raw []byte, values []T) error {
	if weights, ok := any(values).([]float32); ok {
		return littleendian.Read(bytes.NewReader(raw), weights)
	}
	_, err := binary.Decode(raw, binary.LittleEndian, values)
	return err
}

// external reads a tensor's bytes from a file in the model's folder or below it.
func (l *loader) external(entries []*entryProto, length int) ([]byte, error) {
	location := lookup(entries, "location")
	if l.folder == "" {
		return nil, fmt.Errorf("its values are in another file, %q; import the model by its path", location)
	}
	offset, err := strconv.ParseInt("0"+lookup(entries, "offset"), 10, 64)
	if stated := lookup(entries, "length"); err != nil || stated != "" && stated != strconv.Itoa(length) {
		return nil, fmt.Errorf("its offset and length in %q do not suit its shape", location)
	}
	root, err := os.OpenRoot(l.folder) // A root refuses "..", absolute paths and links that lead out.
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	path := filepath.FromSlash(location)
	info, err := root.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("its values are in %q, which must lie in the model's folder: %w", location, err)
	}
	if !info.Mode().IsRegular() || offset > info.Size()-int64(length) {
		return nil, fmt.Errorf("%q is cut short, or belongs to another model", location)
	}
	file, err := root.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	raw := make([]byte, length)
	_, err = io.ReadFull(io.NewSectionReader(file, offset, int64(length)), raw)
	return raw, err
}
